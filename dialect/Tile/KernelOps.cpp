#include "dialect/Tile/Tile.h"

#include "mlir/Interfaces/FunctionImplementation.h"

using namespace mlir;

namespace mlac::tile {

void KernelOp::build(OpBuilder &builder, OperationState &state, StringRef name,
                     TypeRange arguments, ScheduleAttr schedule) {
  build(builder, state, name, builder.getFunctionType(arguments, {}),
        /*arg_attrs=*/{}, /*res_attrs=*/{}, schedule, /*cluster=*/{},
        /*shared_bytes=*/{});
  Region &region = *state.regions.front();
  for (Block &body = region.emplaceBlock(); Type type : arguments)
    body.addArgument(type, state.location);
  ensureTerminator(region, builder, state.location);
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &result) {
  auto buildType = [](Builder &builder, ArrayRef<Type> inputs,
                      ArrayRef<Type> results, auto, std::string &) {
    return builder.getFunctionType(inputs, results);
  };
  if (function_interface_impl::parseFunctionOp(
          parser, result, /*allowVariadic=*/false,
          getFunctionTypeAttrName(result.name), buildType,
          getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name)))
    return failure();
  ensureTerminator(*result.regions.front(), parser.getBuilder(),
                   result.location);
  return success();
}

void KernelOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(
      printer, *this, /*isVariadic=*/false, getFunctionTypeAttrName(),
      getArgAttrsAttrName(), getResAttrsAttrName());
}

LogicalResult KernelOp::verify() {
  if (!getResultTypes().empty())
    return emitOpError("expects no results: a kernel writes to its arguments");
  if (getSchedule() && getCluster())
    return emitOpError("expects its schedule to give its 'cluster'");
  if (ScheduleAttr schedule = getScheduleAttr())
    return schedule.verifyComplete([&] { return emitOpError(); });
  return success();
}

void SeekOp::build(OpBuilder &builder, OperationState &state, Value count,
                   SeekFn measure, SeekFn targets) {
  OpBuilder::InsertionGuard guard(builder);
  auto addRegion = [&](SeekFn body) {
    Block *block = builder.createBlock(state.addRegion(), {}, count.getType(),
                                       state.location);
    return YieldOp::create(builder, state.location, body(block->getArgument(0)))
        .getNumOperands();
  };
  size_t sums = addRegion(measure);
  state.addOperands(count);
  state.types.assign(1 + addRegion(targets) * (2 + sums), count.getType());
}

static size_t countYielded(Region &region) {
  return region.front().getTerminator()->getNumOperands();
}

SearchResult SeekOp::getSearchResult(size_t target) {
  size_t size = 2 + countYielded(getMeasure());
  ValueRange own = getFound().slice(target * size, size);
  return {own[0], own[1], own.drop_front(2)};
}

LogicalResult SeekOp::verifyRegions() {
  auto areI32 = [](TypeRange types) {
    return !types.empty() && llvm::all_of(types, [](Type type) {
      return type.isSignlessInteger(32);
    });
  };
  for (Region *region : getRegions()) {
    if (region->getNumArguments() != 1 ||
        !areI32(region->front().getArgumentTypes()))
      return emitOpError("expects each region to take one i32");
    auto yield = dyn_cast<YieldOp>(region->front().back());
    if (!yield || !areI32(yield.getOperandTypes()))
      return emitOpError("expects each region to yield one or more i32");
  }
  size_t expected =
      countYielded(getTargets()) * (2 + countYielded(getMeasure()));
  if (getFound().size() != expected)
    return emitOpError("expects ")
           << expected << " results after the total, but found "
           << getFound().size();
  return success();
}

void StageOp::build(OpBuilder &builder, OperationState &state,
                    const Twine &name,
                    function_ref<SmallVector<Value>()> body) {
  state.getOrAddProperties<Properties>().name = builder.getStringAttr(name);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(state.addRegion());
  auto yield = YieldOp::create(builder, state.location, body());
  state.addTypes(yield.getOperandTypes());
}

void StageOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  if (getNumResults() != 0)
    setName(getResult(0), getName());
}

LogicalResult StageOp::verifyRegions() {
  if (!llvm::equal(getYielded().getTypes(), getResultTypes()))
    return emitOpError("yields (")
           << getYielded().getTypes() << "), but its results are ("
           << getResultTypes() << ")";
  if ((*this)->getParentOfType<StageOp>())
    return emitOpError("is inside another stage");
  if (getAwaited() &&
      (getAwaitedLead() > getLead() ||
       (getAwaitedLead() == getLead() && getAwaited() <= getOrder())))
    return emitOpError("is awaited before it runs");
  return success();
}

bool StageOp::matches(StringRef pattern) {
  auto words = llvm::split(getName(), '.');
  return pattern.split('.').first == *words.begin() &&
         llvm::all_of(llvm::split(pattern, '.'), [&](StringRef word) {
           return llvm::is_contained(words, word);
         });
}

void StageOp::dissolve() {
  replaceAllUsesWith(getYielded());
  getBody()->getTerminator()->erase();
  (*this)->getBlock()->getOperations().splice((*this)->getIterator(),
                                              getBody()->getOperations());
  erase();
}

LogicalResult InTurnsOp::verifyRegions() {
  if (getBody()->getTerminator()->getNumOperands() != 0)
    return emitOpError("expects its region to yield nothing");
  for (Operation &op : *getBody())
    for (Value operand : op.getOperands())
      if (getTileType(operand.getType()) &&
          operand.getParentBlock() != getBody())
        return op.emitOpError("takes a tile from outside its turn");
  return success();
}

int64_t RoleOp::getFirstWarp() {
  int64_t warp = 0;
  for (RoleOp role : (*this)->getBlock()->getOps<RoleOp>()) {
    if (role == *this)
      break;
    warp += role.getWarps();
  }
  return warp;
}

} // namespace mlac::tile
