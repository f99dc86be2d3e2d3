#include "passes/Prepare/RowWise.h"

#include "dialect/MLA/RowProgram.h"
#include "dialect/MLA/Scores.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/Prepare/Reductions.h"

using namespace mlir;

namespace mlac {

static ShapedType getType(Value tensor) {
  return cast<ShapedType>(tensor.getType());
}

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

bool isRowWise(Operation *op) {
  return op && isa<func::FuncOp>(op->getParentOp()) &&
         llvm::any_of(op->getResults(), isTensor) &&
         (isa_and_present<arith::ArithDialect, math::MathDialect>(
              op->getDialect()) ||
          isa<linalg::LinalgOp, mla::RopeOp, tensor::CastOp,
              tensor::CollapseShapeOp, tensor::EmptyOp, tensor::ExpandShapeOp,
              tensor::SplatOp>(op));
}

namespace {
/// A reshape between the same axes with and without some of size 1.
struct Reshape {
  static std::optional<Reshape> of(Operation *op) {
    if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
      return Reshape{expand, expand.getReassociationIndices()};
    if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
      return Reshape{collapse.getSrc(), collapse.getReassociationIndices()};
    return std::nullopt;
  }
  bool isLong(int64_t axis) const {
    return getType(expanded).getDimSize(axis) != 1;
  }
  /// The expanded axis that a collapsed one is.
  int64_t expand(int64_t axis) const {
    const auto *found =
        llvm::find_if(groups[axis], [&](int64_t own) { return isLong(own); });
    return found == groups[axis].end() ? groups[axis].front() : *found;
  }
  /// For each axis of `source`, the axis of `result` that it is, if any.
  SmallVector<std::optional<int64_t>> matchAxes(Value source) const {
    SmallVector<std::optional<int64_t>> axes(getType(source).getRank());
    for (int64_t axis : llvm::seq<int64_t>(std::ssize(groups)))
      if (source == expanded)
        axes[expand(axis)] = axis;
      else
        axes[axis] = expand(axis);
    return axes;
  }

  Value expanded;
  SmallVector<ReassociationIndices> groups;
};
} // namespace

static LogicalResult verifyStructured(linalg::LinalgOp op) {
  auto isPlain = [](AffineMap map) {
    return map.isProjectedPermutation(/*allowZeroInResults=*/true);
  };
  if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 ||
      !llvm::all_of(op.getIndexingMapsArray(), isPlain))
    return op->emitOpError("cannot be compiled: it must give one tensor, and "
                           "index each axis by one loop or by 0");
  AffineMap out = op.getIndexingMapMatchingResult(op->getResult(0));
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    if (out.isFunctionOfDim(loop) != (kind == utils::IteratorType::parallel))
      return op->emitOpError("cannot be compiled: its result must have an axis "
                             "for each parallel loop, and for no other");
  return success();
}

LogicalResult verifyRowWise(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return verifyStructured(structured);
  if (op->hasTrait<OpTrait::ConstantLike>() &&
      !mla::getSplatElement(op->getResult(0)))
    return op->emitOpError(
        "cannot be compiled: a constant tensor must have one "
        "value throughout; pass any other as an argument");
  if (std::optional<Reshape> reshape = Reshape::of(op))
    for (const ReassociationIndices &group : reshape->groups)
      if (llvm::count_if(
              group, [&](int64_t axis) { return reshape->isLong(axis); }) > 1)
        return op->emitOpError(
            "cannot be compiled: it may add or drop only axes of size 1");
  if (op->getNumResults() != 1 ||
      !llvm::all_of(llvm::concat<Value>(ValueRange(op->getOperands()),
                                        ValueRange(op->getResults())),
                    [](Value value) {
                      return !isa<UnrankedTensorType>(value.getType());
                    }) ||
      isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return op->emitOpError("cannot be compiled for whole tensors");
  return success();
}

/// Another tensor's axis that has the size of `axis` of a result, if it is
/// known.
static std::optional<std::pair<Value, int64_t>> findSameSize(OpResult result,
                                                             int64_t axis) {
  Operation *op = result.getOwner();
  if (auto reduce = dyn_cast<mla::OnlineReduceOp>(op);
      reduce && !mla::ScoreOutput::of(op))
    return std::pair<Value, int64_t>(reduce.getQuery(), axis);
  if (!isRowWise(op))
    return std::nullopt;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    AffineExpr loop =
        structured.getIndexingMapMatchingResult(result).getResult(axis);
    for (OpOperand &operand : op->getOpOperands())
      if (auto own =
              structured.getMatchingIndexingMap(&operand).getResultPosition(
                  loop))
        return std::pair<Value, int64_t>(operand.get(), *own);
  }
  Value source = *llvm::find_if(op->getOperands(), isTensor);
  if (std::optional<Reshape> reshape = Reshape::of(op)) {
    SmallVector<std::optional<int64_t>> axes = reshape->matchAxes(source);
    axis = llvm::find(axes, axis) - axes.begin();
  }
  return std::pair(source, axis);
}

Value emitSize(Emitter &b, Value tensor, int64_t axis) {
  while (true) {
    ShapedType type = getType(tensor);
    if (!type.isDynamicDim(axis))
      return b.index(type.getDimSize(axis));
    if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
      return empty.getDynamicSize(axis);
    if (auto splat = tensor.getDefiningOp<tensor::SplatOp>())
      return splat.getDynamicSizes()[type.getDynamicDimIndex(axis)];
    if (auto map = tensor.getDefiningOp<mla::MapRowsOp>())
      return map.getSizes()[axis];
    auto result = dyn_cast<OpResult>(tensor);
    auto same = result ? findSameSize(result, axis) : std::nullopt;
    if (!same)
      return tensor::DimOp::create(b, tensor, axis);
    std::tie(tensor, axis) = *same;
  }
}

Read Read::ofRows(Value tensor, int64_t rowRank) {
  Read read{tensor};
  for (int64_t axis : llvm::seq(getType(tensor).getRank()))
    read.subscripts.push_back(axis < rowRank ? Subscript{Subscript::Row, axis}
                                             : Subscript{Subscript::Feature});
  return read;
}

bool Read::hasFeatures() const {
  return llvm::is_contained(subscripts, Subscript{Subscript::Feature});
}

/// A thread holds a row whole unless it divides into chunks.
bool isFeatureWidth(int64_t width) {
  constexpr int64_t kChunk = 8, kNarrow = 32;
  return width >= 2 && width <= mla::kMaxFeatures &&
         (width % kChunk == 0 || width <= kNarrow);
}

static std::optional<SmallVector<Read>>
findReads(linalg::LinalgOp op, const Read &read, const RowContext &context) {
  SmallVector<Subscript> loops(op.getNumLoops());
  for (auto [loop, subscript] :
       llvm::zip(op.getIndexingMapMatchingResult(op->getResult(0)).getResults(),
                 read.subscripts))
    if (auto dim = dyn_cast<AffineDimExpr>(loop))
      loops[dim.getPosition()] = subscript;

  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  if (!reduced.empty()) {
    bool isOncePerRow = llvm::all_of(context.longAxes, [&](int64_t axis) {
      return llvm::is_contained(read.subscripts,
                                Subscript{Subscript::Row, axis});
    });
    bool isOfFeatures = findFeatureReduction(op).has_value();
    if (!isOncePerRow || read.hasFeatures() || context.isColumnLocal ||
        context.loops > 0 || (!isOfFeatures && !context.allowsLoops))
      return std::nullopt;
    for (auto [number, loop] : llvm::enumerate(reduced))
      loops[loop] = isOfFeatures ? Subscript{Subscript::Feature}
                                 : Subscript{Subscript::Loop, int64_t(number)};
  }

  return llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &operand) {
    if (!isTensor(operand.get()) || !op.payloadUsesValueFromOperand(&operand))
      return Read();
    Read own{operand.get()};
    for (AffineExpr loop : op.getMatchingIndexingMap(&operand).getResults()) {
      auto dim = dyn_cast<AffineDimExpr>(loop);
      own.subscripts.push_back(dim ? loops[dim.getPosition()]
                                   : Subscript{Subscript::Constant});
    }
    return own;
  });
}

static std::optional<SmallVector<Read>>
findReads(mla::RopeOp op, const Read &read, const RowContext &context) {
  if (!read.hasFeatures() || (context.isColumnLocal && op.getHalves() &&
                              op.getRotatedWidth() > mla::kWidthGranule))
    return std::nullopt;
  Read positions{op.getPositions(), read.subscripts};
  positions.subscripts.truncate(op.getPositions().getType().getRank());
  return SmallVector<Read>{{op.getRows(), read.subscripts}, {}, positions};
}

static SmallVector<Read> findReads(Operation *op, const Read &read) {
  std::optional<Reshape> reshape = Reshape::of(op);
  return llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    if (!isTensor(operand))
      return Read();
    if (!reshape)
      return Read{operand, read.subscripts};
    Read own{operand};
    for (std::optional<int64_t> axis : reshape->matchAxes(operand))
      own.subscripts.push_back(axis ? read.subscripts[*axis]
                                    : Subscript{Subscript::Constant});
    return own;
  });
}

/// A feature vector is all of a last axis, whose size is static.
static bool canRead(const Read &read) {
  return !read.hasFeatures() ||
         (read.subscripts.back().kind == Subscript::Feature &&
          ShapedType::isStatic(getType(read.tensor).getShape().back()));
}

std::optional<SmallVector<Read>> findOperandReads(const Read &read,
                                                  const RowContext &context) {
  Operation *op = read.tensor.getDefiningOp();
  if (!isRowWise(op))
    return std::nullopt;
  std::optional<SmallVector<Read>> reads;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    reads = findReads(structured, read, context);
  else if (auto rope = dyn_cast<mla::RopeOp>(op))
    reads = findReads(rope, read, context);
  else
    reads = findReads(op, read);
  return reads && llvm::all_of(*reads, canRead) ? reads : std::nullopt;
}

} // namespace mlac
