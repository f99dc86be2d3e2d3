#include "dialect/MLA/RowProgram.h"
#include "lib/Reference/RowProgram.h"
#include "lib/Reference/RowResults.h"

using namespace mlir;

namespace mlac::reference {

/// Checks the axes that must be as long as those of the rows.
static LogicalResult checkSizes(mla::MapRowsOp op, ArrayRef<int64_t> sizes,
                                const Frame &frame) {
  WalkResult walk = op.walk([&](mla::RowOp read) -> WalkResult {
    for (Value tensor : {Value(read.getTensor()), Value(read.getScales())})
      for (auto [own, axis] : llvm::enumerate(read.getAxes()))
        if (tensor && axis != mla::RowOp::kIndexed &&
            frame.getShape(tensor)[own] != sizes[axis])
          return emitError(read.getLoc())
                 << "expected " << sizes[axis] << " rows on axis " << own
                 << ", but found a tensor of shape "
                 << formatShape(frame.getShape(tensor));
    return success();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult evaluate(mla::MapRowsOp op, Frame &frame) {
  std::optional<Shape> sizes = frame.readSizes(op, op.getSizes());
  if (!sizes || failed(checkSizes(op, *sizes, frame)))
    return failure();
  std::optional<RowProgram> program = RowProgram::create(op, frame);
  if (!program)
    return failure();
  OperandRange yielded = mla::getYielded(*op.getBody());

  return computeRows(
      op, getResultShapes(*sizes, yielded), frame,
      [&](int64_t number) -> FailureOr<ResultElements> {
        // One row of the results may be several of the program's.
        int64_t count = ShapedType::getNumElements(
            ArrayRef(*sizes).drop_front(frame.sampling.getRowRank(op)));
        ResultElements results(yielded.size());
        for (int64_t own : llvm::seq(number * count, (number + 1) * count)) {
          Row row(delinearize(own, *sizes));
          if (failed(program->run(*op.getBody(), row)))
            return failure();
          for (auto [elements, value] : llvm::zip_equal(results, yielded))
            llvm::append_range(elements, program->get(row, value));
        }
        return results;
      });
}

} // namespace mlac::reference
