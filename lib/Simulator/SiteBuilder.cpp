#include "lib/Simulator/SiteBuilder.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace mlac::sim {
namespace {

enum EntryArgument : uint8_t { kThread = 1, kExecuteHook, kAccessHook };

std::string describe(const DebugLoc &location) {
  if (!location || location.getLine() == 0)
    return "an unknown location";
  return formatv("{0}:{1}:{2}", location->getFilename(), location.getLine(),
                 location.getCol());
}

bool isNarrowInteger(Type *type) {
  return type->isIntegerTy() && type->getIntegerBitWidth() < 32;
}

} // namespace

SiteBuilder::SiteBuilder(Function &entry)
    : IRBuilder<>(&entry.front(), entry.front().begin()), entry(entry),
      siteType(StructType::get(getPtrTy(), getPtrTy(), getInt32Ty(),
                               getInt32Ty(), getInt32Ty())),
      table(new GlobalVariable(*entry.getParent(), siteType,
                               /*isConstant=*/true, GlobalValue::PrivateLinkage,
                               nullptr, "sites")),
      frame(CreateAlloca(getInt64Ty(), getInt32(1), "frame")) {}

Constant *SiteBuilder::getString(StringRef text) {
  Constant *&string = strings[text];
  if (!string)
    string = CreateGlobalString(text);
  return string;
}

Constant *SiteBuilder::addSite(StringRef instruction, size_t tiedCount,
                               size_t operandCount, bool repeats) {
  sites.push_back(ConstantStruct::get(
      siteType,
      {getString(instruction), getString(describe(getCurrentDebugLocation())),
       getInt32(tiedCount), getInt32(operandCount), getInt32(repeats)}));
  return ConstantExpr::getGetElementPtr(siteType, table,
                                        getInt64(sites.size() - 1));
}

void SiteBuilder::storeSlot(unsigned index, Value *value) {
  if (!value || contents[index] == value)
    return;
  contents[index] = value;
  if (isa<UndefValue>(value))
    value = getInt64(uint64_t{kPoison} << 32 | kPoison);
  else if (isNarrowInteger(value->getType()))
    value = CreateZExt(value, getInt32Ty());
  CreateStore(value, CreateConstGEP1_64(getInt64Ty(), frame, index));
}

Value *SiteBuilder::loadSlot(unsigned index, Type *type) {
  Value *value = CreateLoad(isNarrowInteger(type) ? getInt32Ty() : type,
                            CreateConstGEP1_64(getInt64Ty(), frame, index));
  contents[index] = CreateTrunc(value, type);
  loads.emplace_back(contents[index]);
  return contents[index];
}

SmallVector<Value *> SiteBuilder::emitModelCall(const ModelCall &call) {
  auto slots = concat<const ModelCall::Operand>(call.tied, call.operands);
  size_t count = call.tied.size() + call.operands.size();
  if (std::exchange(contentsBlock, GetInsertBlock()) != GetInsertBlock())
    llvm::fill(contents, nullptr);
  contents.resize(std::max(contents.size(), count));
  for (auto [index, slot] : enumerate(slots))
    storeSlot(index, slot.value);

  Value *site = addSite(call.instruction, call.tied.size(),
                        call.operands.size(), call.repeats);
  if (call.guard)
    site = CreateSelect(call.guard, site, ConstantPointerNull::get(getPtrTy()));
  CreateCall(FunctionType::get(getVoidTy(),
                               {getPtrTy(), getPtrTy(), getPtrTy()}, false),
             entry.getArg(kExecuteHook), {entry.getArg(kThread), site, frame});

  SmallVector<Value *> results;
  for (auto [index, slot] : enumerate(slots))
    if (slot.resultType)
      results.push_back(loadSlot(index, slot.resultType));
  return results;
}

Value *SiteBuilder::emitAccess(StringRef instruction, AccessKind kind,
                               Value *pointer, Value *size, Align alignment) {
  auto *type = FunctionType::get(getPtrTy(),
                                 {getPtrTy(), getPtrTy(), pointer->getType(),
                                  getInt64Ty(), getInt32Ty(), getInt32Ty()},
                                 false);
  return CreateCall(type, entry.getArg(kAccessHook),
                    {entry.getArg(kThread), addSite(instruction, 0, 0, false),
                     pointer, CreateZExt(size, getInt64Ty()),
                     getInt32(alignment.value()),
                     getInt32(to_underlying(kind))});
}

GlobalVariable *SiteBuilder::finish() {
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(loads);
  frame->setOperand(0, getInt32(contents.size()));
  table->replaceInitializer(
      ConstantArray::get(ArrayType::get(siteType, sites.size()), sites));
  return table;
}

} // namespace mlac::sim
