// A call reads its tensors in place, with any strides, and allocates its
// results.

#include "dialect/Runtime/Runtime.h"
#include "lib/Calls/Calls.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"

using namespace mlir;
using namespace mlir::bufferization;

namespace mlac {

static Type getResultBufferType(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor ? getMemRefTypeWithStaticIdentityLayout(tensor) : type;
}

namespace {

// A model replaces its defaults by hiding them.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
struct BufferizableCall
    : BufferizableOpInterface::ExternalModel<BufferizableCall, rt::CallOp> {
  bool bufferizesToAllocation(Operation *, Value) const { return true; }

  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return true;
  }

  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }

  AliasingValueList getAliasingValues(Operation *, OpOperand &,
                                      const AnalysisState &) const {
    return {};
  }

  FailureOr<BufferLikeType> getBufferType(Operation *, Value result,
                                          const BufferizationOptions &,
                                          const BufferizationState &,
                                          SmallVector<Value> &) const {
    return cast<BufferLikeType>(getResultBufferType(result.getType()));
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto call = cast<rt::CallOp>(op);
    SmallVector<Value> inputs = call.getInputs();
    for (Value &input : inputs) {
      if (!isa<TensorType>(input.getType()))
        continue;
      FailureOr<Value> buffer = getBuffer(rewriter, input, options, state);
      if (failed(buffer))
        return failure();
      input = *buffer;
    }
    replaceOpWithNewBufferizedOp<rt::CallOp>(
        rewriter, op,
        llvm::map_to_vector(call.getResultTypes(), getResultBufferType),
        call.getProgram(), inputs, call.getWritten());
    return success();
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

} // namespace

void registerCallBufferization(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, rt::RuntimeDialect *) {
    rt::CallOp::attachInterface<BufferizableCall>(*context);
  });
}

} // namespace mlac
