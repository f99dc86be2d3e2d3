// `mla.online_reduce` leaves the tiles and the splitting to the compiler. Here
// they are as awkward as may be, so that a program whose results depend on them
// differs from its compiled code.

#include "dialect/MLA/RowProgram.h"
#include "lib/Reference/RowProgram.h"
#include "lib/Reference/RowResults.h"
#include "lib/Reference/ScoreRows.h"

using namespace mlir;

namespace mlac::reference {
namespace {

/// The sizes of the tiles, over and over.
constexpr size_t kTileSizes[] = {0, 1, 2, 0, 13, 51};

class OnlineReduce {
public:
  OnlineReduce(mla::OnlineReduceOp op, Frame &frame, const Queries &queries,
               const RowProgram &program)
      : op(op), frame(frame), queries(queries), program(program),
        step(op.getStep().front()),
        rowShape(frame.getShape(op.getQuery()).drop_back()) {}

  LogicalResult reduce();
  FailureOr<std::vector<double>> score(int64_t query, Stretch heads,
                                       ArrayRef<Key> keys) const;

private:
  std::vector<DecodedKey> decode(ArrayRef<Key> keys) const;
  /// The rows of some heads of a query, ready for their first step.
  FailureOr<std::vector<Row>> runPrologue(int64_t query, Stretch heads) const;
  LogicalResult runSteps(MutableArrayRef<Row> rows,
                         ArrayRef<DecodedKey> keys) const;
  LogicalResult runInTwoParts(MutableArrayRef<Row> rows,
                              ArrayRef<DecodedKey> keys) const;
  FailureOr<ResultElements> reduceQuery(int64_t query) const;

  mutable mla::OnlineReduceOp op;
  Frame &frame;
  const Queries &queries;
  const RowProgram &program;
  Block &step;
  Shape rowShape;
};

} // namespace

std::vector<DecodedKey> OnlineReduce::decode(ArrayRef<Key> keys) const {
  bool returnsScales = bool(op.findInStep<mla::DotOp>().getScales());
  std::vector<DecodedKey> decoded;
  for (const auto &[part, entry] : keys) {
    // A step sees rows of the view's type, so any tensor scale is in them.
    auto read = [&](const Storage &storage) {
      std::vector<double> elements(storage.getWidth());
      storage.decode(entry.row, elements, part->element,
                     float(part->innerScale * part->tensorScale));
      return elements;
    };
    DecodedKey &key = decoded.emplace_back(entry.position);
    key.row =
        read(returnsScales ? part->storage.withoutRowScale() : part->storage);
    if (returnsScales)
      key.scale = part->storage.readRowScale(entry.row);
    if (part->values)
      key.values = read(*part->values);
  }
  return decoded;
}

FailureOr<std::vector<Row>> OnlineReduce::runPrologue(int64_t query,
                                                      Stretch heads) const {
  std::optional<Selection> selection = queries.select(query, 0);
  std::vector<Row> rows;
  for (int64_t head : llvm::seq(heads.begin, heads.end))
    rows.emplace_back(delinearize(query * queries.heads + head, rowShape),
                      selection ? selection->request : 0,
                      selection ? queries.getPosition(*selection) : 0);
  Block &prologue = op.getPrologue().front();
  if (failed(program.run(prologue, rows)))
    return failure();
  for (Row &row : rows)
    program.assign(row, step.getArguments().drop_front(),
                   mla::getYielded(prologue));
  return rows;
}

LogicalResult OnlineReduce::runSteps(MutableArrayRef<Row> rows,
                                     ArrayRef<DecodedKey> keys) const {
  size_t trip = 0;
  do {
    ArrayRef<DecodedKey> tile =
        keys.take_front(kTileSizes[trip++ % std::size(kTileSizes)]);
    keys = keys.drop_front(tile.size());
    if (failed(program.run(step, rows, tile)))
      return failure();
    for (Row &row : rows)
      program.assign(row, op.getState(), mla::getYielded(step));
  } while (!keys.empty());
  return success();
}

LogicalResult OnlineReduce::runInTwoParts(MutableArrayRef<Row> rows,
                                          ArrayRef<DecodedKey> keys) const {
  std::vector<Row> laterRows = rows.vec();
  size_t middle = llvm::divideCeil(keys.size(), 3);
  if (failed(runSteps(rows, keys.take_front(middle))) ||
      failed(runSteps(laterRows, keys.drop_front(middle))))
    return failure();

  Block &merge = op.getMerge().front();
  ValueRange state = op.getState();
  for (auto [row, later] : llvm::zip_equal(rows, laterRows)) {
    program.assign(row, merge.getArguments().take_front(state.size()), state);
    for (auto [argument, value] :
         llvm::zip_equal(merge.getArguments().take_back(state.size()), state))
      row.values[argument] = program.get(later, value);
  }
  if (failed(program.run(merge, rows)))
    return failure();
  for (Row &row : rows)
    program.assign(row, state, mla::getYielded(merge));
  return success();
}

FailureOr<ResultElements> OnlineReduce::reduceQuery(int64_t query) const {
  Block &epilogue = op.getEpilogue().front();
  ResultElements results(op.getNumResults());
  int64_t size = queries.heads / queries.kvHeads;
  for (int64_t kvHead : llvm::seq(queries.kvHeads)) {
    std::vector<DecodedKey> keys = decode(queries.getKeys(query, kvHead));
    FailureOr<std::vector<Row>> rows =
        runPrologue(query, {kvHead * size, (kvHead + 1) * size});
    if (failed(rows) ||
        failed(op.getMerge().empty() ? runSteps(*rows, keys)
                                     : runInTwoParts(*rows, keys)))
      return failure();
    for (Row &row : *rows)
      program.assign(row, epilogue.getArguments(), op.getState());
    if (failed(program.run(epilogue, *rows)))
      return failure();
    for (const Row &row : *rows)
      for (auto [elements, value] :
           llvm::zip_equal(results, mla::getYielded(epilogue)))
        llvm::append_range(elements, program.get(row, value));
  }
  return results;
}

LogicalResult OnlineReduce::reduce() {
  auto sum = op.findInStep<mla::AccumulateOp>();
  frame.flops += queries.countFlops(op.getView().getType().getWidth() +
                                    (sum ? mla::getWidth(sum) : 0));
  return computeRows(
      op, getResultShapes(rowShape, mla::getYielded(op.getEpilogue().front())),
      frame, [&](int64_t query) { return reduceQuery(query); });
}

/// Such a step has no state and reduces no keys, so cannot tell its tiles.
FailureOr<std::vector<double>> OnlineReduce::score(int64_t query, Stretch heads,
                                                   ArrayRef<Key> keys) const {
  if (heads.getSize() == 0)
    return std::vector<double>(keys.size());
  FailureOr<std::vector<Row>> rows = runPrologue(query, heads);
  if (failed(rows) || failed(program.run(step, *rows, decode(keys))))
    return failure();
  return program.getFloats(rows->front(),
                           op.findInStep<mla::EmitOp>().getValue());
}

LogicalResult evaluate(mla::OnlineReduceOp op, Frame &frame) {
  FailureOr<Queries> queries = Queries::create(op, frame);
  if (failed(queries))
    return failure();
  std::optional<RowProgram> program =
      RowProgram::create(op, frame, frame.startLossy(op, op.getLossy()));
  if (!program)
    return failure();
  OnlineReduce reduce(op, frame, *queries, *program);
  std::optional<mla::ScoreOutput> output = mla::ScoreOutput::of(op);
  if (!output)
    return reduce.reduce();
  return computeScoreRows(
      *output, *queries, frame,
      [&](int64_t query, Stretch heads, ArrayRef<Key> keys) {
        return reduce.score(query, heads, keys);
      });
}

} // namespace mlac::reference
