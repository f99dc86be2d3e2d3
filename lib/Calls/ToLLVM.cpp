// A call describes its operands as `mlac_value`s on the stack, and makes
// memrefs of those that come back.

#include "dialect/Runtime/Runtime.h"
#include "lib/Calls/Calls.h"
#include "mlac/runtime.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace mlac {

static Value createInteger(ImplicitLocOpBuilder &b, unsigned width,
                           int64_t value) {
  return LLVM::ConstantOp::create(b, b.getIntegerType(width), value);
}

namespace {

/// An array of `mlac_value`s on the stack, which starts as zeros.
class ValueArray {
public:
  ValueArray(ImplicitLocOpBuilder &b, size_t count)
      : b(b), pointerType(b.getType<LLVM::LLVMPointerType>()) {
    auto bytes =
        LLVM::LLVMArrayType::get(b.getI8Type(), count * sizeof(mlac_value));
    start = LLVM::AllocaOp::create(
        b, pointerType, bytes, createInteger(b, 64, 1), alignof(mlac_value));
    LLVM::StoreOp::create(b, LLVM::ZeroOp::create(b, bytes), start);
  }

  Value getStart() const { return start; }

  void store(size_t index, size_t field, Value value) {
    LLVM::StoreOp::create(b, value, getAddress(index, field));
  }

  Value loadData(size_t index) {
    return LLVM::LoadOp::create(b, pointerType,
                                getAddress(index, offsetof(mlac_value, data)));
  }

  /// The shape or the strides.
  SmallVector<Value> loadAxes(size_t index, size_t field, int64_t rank) {
    return llvm::map_to_vector(llvm::seq(rank), [&](int64_t axis) -> Value {
      return LLVM::LoadOp::create(b, b.getI64Type(),
                                  getAddress(index, getAxisField(field, axis)));
    });
  }

  static size_t getAxisField(size_t field, int64_t axis) {
    return field + axis * sizeof(int64_t);
  }

private:
  Value getAddress(size_t index, size_t field) {
    return LLVM::GEPOp::create(
        b, pointerType, b.getI8Type(), start,
        LLVM::GEPArg(int32_t(index * sizeof(mlac_value) + field)));
  }

  ImplicitLocOpBuilder &b;
  Type pointerType;
  Value start;
};

struct LowerCall : ConvertOpToLLVMPattern<rt::CallOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(rt::CallOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override;

private:
  void describe(ImplicitLocOpBuilder &b, ValueArray &values, size_t index,
                Type type, Value converted) const;
};

struct CallsToLLVM : ConvertToLLVMPatternInterface {
  using ConvertToLLVMPatternInterface::ConvertToLLVMPatternInterface;

  void loadDependentDialects(MLIRContext *context) const final {
    context->loadDialect<LLVM::LLVMDialect>();
  }

  void populateConvertToLLVMConversionPatterns(
      ConversionTarget &target, LLVMTypeConverter &converter,
      RewritePatternSet &patterns) const final {
    target.addIllegalOp<rt::CallOp>();
    patterns.add<LowerCall>(converter);
  }
};

} // namespace

void LowerCall::describe(ImplicitLocOpBuilder &b, ValueArray &values,
                         size_t index, Type type, Value converted) const {
  auto buffer = dyn_cast<MemRefType>(type);
  values.store(index, offsetof(mlac_value, type),
               createInteger(b, 32, *rt::getTypeCode(type)));
  values.store(index, offsetof(mlac_value, rank),
               createInteger(b, 32, buffer ? buffer.getRank() : MLAC_SCALAR));
  if (!buffer)
    return values.store(index, offsetof(mlac_value, data), converted);

  MemRefDescriptor descriptor(converted);
  Location loc = b.getLoc();
  values.store(index, offsetof(mlac_value, data),
               descriptor.bufferPtr(b, loc, *getTypeConverter(), buffer));
  for (int64_t axis : llvm::seq(buffer.getRank())) {
    values.store(index,
                 ValueArray::getAxisField(offsetof(mlac_value, shape), axis),
                 descriptor.size(b, loc, axis));
    values.store(index,
                 ValueArray::getAxisField(offsetof(mlac_value, strides), axis),
                 descriptor.stride(b, loc, axis));
  }
}

/// The program's name, as a C string that its calls share.
static Value getProgramName(ImplicitLocOpBuilder &b, ModuleOp module,
                            StringRef program) {
  std::string symbol = ("mlac_program_" + program).str();
  if (auto global = module.lookupSymbol<LLVM::GlobalOp>(symbol))
    return LLVM::AddressOfOp::create(b, global);
  return LLVM::createGlobalString(b.getLoc(), b, symbol, program.str() + '\0',
                                  LLVM::Linkage::Private);
}

static Value getCallContext(ImplicitLocOpBuilder &b, ModuleOp module) {
  if (!module.lookupSymbol(kCallContext)) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(module.getBody());
    LLVM::GlobalOp::create(b, b.getI8Type(), /*isConstant=*/false,
                           LLVM::Linkage::External, kCallContext, Attribute());
  }
  return LLVM::AddressOfOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                   kCallContext);
}

LogicalResult
LowerCall::matchAndRewrite(rt::CallOp op, OpAdaptor adaptor,
                           ConversionPatternRewriter &rewriter) const {
  if (llvm::any_of(op.getOperandTypes(), llvm::IsaPred<TensorType>) ||
      llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>))
    return rewriter.notifyMatchFailure(op, "is not bufferized");
  Type size = getIndexType(), pointer = getPtrType();
  if (!size.isInteger(64))
    return rewriter.notifyMatchFailure(op, "needs 64-bit indices");
  auto module = op->getParentOfType<ModuleOp>();
  FailureOr<LLVM::LLVMFuncOp> callee = LLVM::lookupOrCreateFn(
      rewriter, module, kCallProgram,
      {pointer, pointer, pointer, size, pointer, size}, getVoidType());
  if (failed(callee))
    return failure();

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  // Otherwise a call in a loop would take more of the stack on each trip.
  Value stack = LLVM::StackSaveOp::create(b, pointer);
  ValueArray arguments(b, op.getNumOperands()), results(b, op.getNumResults());
  for (auto [index, type, converted] :
       llvm::enumerate(op.getOperandTypes(), adaptor.getOperands()))
    describe(b, arguments, index, type, converted);
  LLVM::CallOp::create(
      b, *callee,
      ValueRange{
          getCallContext(b, module), getProgramName(b, module, op.getProgram()),
          arguments.getStart(), createInteger(b, 64, op.getNumOperands()),
          results.getStart(), createInteger(b, 64, op.getNumResults())});

  SmallVector<Value> buffers;
  for (auto [index, result] : llvm::enumerate(op.getResults())) {
    auto type = cast<MemRefType>(result.getType());
    Value data = results.loadData(index);
    auto shape =
        results.loadAxes(index, offsetof(mlac_value, shape), type.getRank());
    auto strides =
        results.loadAxes(index, offsetof(mlac_value, strides), type.getRank());
    buffers.push_back(createMemRefDescriptor(op.getLoc(), type, data, data,
                                             shape, strides, rewriter));
  }
  LLVM::StackRestoreOp::create(b, stack);
  rewriter.replaceOp(op, buffers);
  return success();
}

void registerCallToLLVM(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, rt::RuntimeDialect *dialect) {
    dialect->addInterfaces<CallsToLLVM>();
  });
}

} // namespace mlac
