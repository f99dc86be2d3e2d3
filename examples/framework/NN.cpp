#include "NN.h"

#include "mlac/dialect/MLA/MLA.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Pass/Pass.h"

#include <cmath>

#include "Dialect.h.inc"
#define GET_OP_CLASSES
#include "Ops.h.inc"

#include "Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "Ops.cpp.inc"

using namespace mlir;
namespace mla = mlac::mla;

void nn::NNDialect::initialize() { addOperations<AttentionOp>(); }

/// A view without indices shows each query every key.
static LogicalResult lower(nn::AttentionOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto type = cast<RankedTensorType>(op.getType());
  int64_t width = type.getShape().back();
  auto viewType =
      mla::KVType::getChecked([&] { return op.emitOpError(); }, b.getContext(),
                              width, type.getElementType());
  if (!viewType)
    return failure();

  auto view = mla::GatherKVOp::create(
      b, viewType, op.getKey(), /*indices=*/nullptr, /*lengths=*/nullptr,
      /*table=*/nullptr, /*offsets=*/nullptr, /*scales=*/nullptr,
      /*tensor_scale=*/nullptr, op.getValue(), /*paged=*/false,
      /*cumulative=*/false, /*block=*/nullptr, /*format=*/nullptr);
  Value scale =
      arith::ConstantOp::create(b, b.getF32FloatAttr(1 / std::sqrt(width)));
  auto lseType =
      RankedTensorType::get(type.getShape().drop_back(), b.getF32Type());

  mla::AttentionOp::Properties properties;
  properties.operandSegmentSizes = {1, 1, 1};
  properties.causal = b.getUnitAttr();
  auto attention = mla::AttentionOp::create(
      b, TypeRange{type, lseType}, ValueRange{op.getQuery(), view, scale},
      properties);
  op.replaceAllUsesWith(attention.getOut());
  op.erase();
  return success();
}

namespace {

struct LowerPass : PassWrapper<LowerPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerPass)

  StringRef getArgument() const override { return "nn-to-mla"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, mla::MLADialect>();
  }

  void runOnOperation() override {
    getOperation()->walk([&](nn::AttentionOp op) {
      if (failed(lower(op)))
        signalPassFailure();
    });
  }
};

} // namespace

void nn::registerDialect(DialectRegistry &registry) {
  registry.insert<NNDialect>();
}

void nn::registerLowering() { PassRegistration<LowerPass>(); }
