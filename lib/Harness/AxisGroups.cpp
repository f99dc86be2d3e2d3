#include "lib/Harness/AxisGroups.h"

#include "dialect/MLA/MLA.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mlac::run {

/// 0 for a scalar.
static int64_t getRank(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type && type.hasRank() ? type.getRank() : 0;
}

namespace {

struct AxisGrouper {
  void join(Value tensor, int64_t axis, Value other, int64_t otherAxis) {
    // Either may be a list of offsets to some op.
    for (int64_t surplus : {0, 1})
      groups.unionSets({tensor, axis, surplus}, {other, otherAxis, surplus});
  }

  void joinLeadingAxes(Value tensor, Value other) {
    for (int64_t axis : llvm::seq(std::min(getRank(tensor), getRank(other))))
      join(tensor, axis, other, axis);
  }

  /// For an axis that is `size` long.
  void joinToSize(Value tensor, int64_t axis, Value size) {
    auto dim = size.getDefiningOp<tensor::DimOp>();
    std::optional<int64_t> source = dim ? dim.getConstantIndex() : std::nullopt;
    if (source && *source >= 0 && *source < getRank(dim.getSource()))
      join(tensor, axis, dim.getSource(), *source);
  }

  void visit(mla::RopeOp op) {
    joinLeadingAxes(op.getRows(), op);
    joinLeadingAxes(op.getPositions(), op);
  }

  void visit(mla::MapRowsOp op) {
    if (op.getNumResults() == 0)
      return;
    Value rows = op.getResult(0);
    for (auto [axis, size] : llvm::enumerate(op.getSizes())) {
      joinToSize(rows, int64_t(axis), size);
      for (Value result : op.getResults())
        join(result, int64_t(axis), rows, int64_t(axis));
    }
    op.walk([&](mla::RowOp read) {
      for (auto [own, axis] : llvm::enumerate(read.getAxes()))
        for (Value tensor : {Value(read.getTensor()), Value(read.getScales())})
          if (tensor && axis != mla::RowOp::kIndexed)
            join(tensor, int64_t(own), rows, axis);
    });
  }

  void visit(linalg::LinalgOp op) {
    for (unsigned loop : llvm::seq(op.getNumLoops())) {
      SmallVector<std::pair<Value, unsigned>> axes;
      for (OpOperand &operand : op->getOpOperands())
        for (auto [axis, index] :
             llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
          if (index == getAffineDimExpr(loop, op.getContext()))
            axes.emplace_back(operand.get(), axis);
      for (auto [tensor, axis] : axes)
        join(tensor, axis, axes.front().first, axes.front().second);
    }
    for (auto [result, init] : llvm::zip(op->getResults(), op.getDpsInits()))
      joinLeadingAxes(result, init);
  }

  void visitNewTensor(Value tensor, ValueRange dynamicSizes) {
    auto size = dynamicSizes.begin();
    for (int64_t axis : llvm::seq(getRank(tensor)))
      if (cast<ShapedType>(tensor.getType()).isDynamicDim(axis))
        joinToSize(tensor, axis, *size++);
  }

  void visitReshape(Value collapsed, Value expanded,
                    ArrayRef<ReassociationIndices> runs) {
    auto type = cast<ShapedType>(expanded.getType());
    for (auto [axis, run] : llvm::enumerate(runs)) {
      auto longer = llvm::filter_to_vector(
          run, [&](int64_t own) { return type.getDimSize(own) != 1; });
      if (longer.size() == 1)
        join(collapsed, int64_t(axis), expanded, longer.front());
    }
  }

  AxisGroups groups;
};

} // namespace

AxisGroups groupAxes(func::FuncOp function) {
  AxisGrouper grouper;
  function.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<mla::GatherKVOp, mla::ReaderOp, mla::CombineOp, mla::TopKOp,
              mla::SortIndicesOp, mla::StoreKVOp, mla::LoadKVOp,
              mla::QuantizeOp, mla::ReorderScalesOp>([&](auto known) {
          for (const auto &[what, axis, reference] : known.getAxisMatches())
            grouper.groups.unionSets(
                {axis.tensor, axis.index, axis.surplus},
                {reference.tensor, reference.index, reference.surplus});
        })
        .Case<mla::RopeOp, mla::MapRowsOp, linalg::LinalgOp>(
            [&](auto known) { grouper.visit(known); })
        .Case<tensor::EmptyOp, tensor::SplatOp>([&](auto known) {
          grouper.visitNewTensor(known, known.getDynamicSizes());
        })
        .Case([&](tensor::ExpandShapeOp known) {
          grouper.visitReshape(known.getSrc(), known,
                               known.getReassociationIndices());
        })
        .Case([&](tensor::CollapseShapeOp known) {
          grouper.visitReshape(known, known.getSrc(),
                               known.getReassociationIndices());
        })
        .Default([&](Operation *) {
          if (op->hasTrait<OpTrait::Elementwise>() ||
              isa<tensor::CastOp, bufferization::ToTensorOp>(op))
            for (Value result : op->getResults())
              for (Value operand : op->getOperands())
                grouper.joinLeadingAxes(result, operand);
        });
  });
  return grouper.groups;
}

} // namespace mlac::run
