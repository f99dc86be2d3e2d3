#include "passes/Tiling/Lists/Groups.h"

using namespace mlir;

namespace mlac {

Groups Groups::passTo(Kernel &kernel) const {
  Groups own = *this;
  for (Value *value : {&own.size, &own.perRequest, &own.perHead, &own.perChunk,
                       &own.allSlots, &own.unsorted, &own.keys})
    *value = kernel.receive(*value);
  for (Value &count : own.slots)
    count = kernel.receive(count);
  own.chunk = kernel.addArgument(chunk);
  own.listing = listing.passTo(kernel);
  return own;
}

Group Groups::describe(const Reader &reader, Value inChunk) const {
  Emitter &b = reader.b;
  Value number = b.add(b.mul(b.toI32(chunk), perChunk), inChunk);
  Group group{.kvHead = b.div(number, perHead)};
  number = b.rem(number, perHead);
  Value end = reader.queries;
  if (reader.isRagged()) {
    // The outermost requests also take the queries beyond all ranges.
    auto getBegin = [&](Value request) {
      return b.select(b.less(b.i32(0), request),
                      reader.loadQueryOffset(request), 0);
    };
    // This leaves each request room for its groups, wherever it begins.
    auto getFirstGroup = [&](Value request) {
      return b.add(b.div(getBegin(request), size), request);
    };
    group.request = reader.findLastRequest([&](Value request) {
      return b.atLeast(number, getFirstGroup(request));
    });
    group.firstQuery =
        b.add(getBegin(group.request),
              b.mul(b.sub(number, getFirstGroup(group.request)), size));
    Value next = b.add(group.request, 1);
    end = b.select(b.less(next, reader.requests), reader.loadQueryOffset(next),
                   end);
  } else {
    group.request = b.div(number, perRequest);
    group.firstQuery = b.mul(b.rem(number, perRequest), size);
  }
  Value exists =
      b.bitAnd(b.less(group.kvHead, reader.kvHeads), b.less(inChunk, perChunk));
  group.queries =
      b.select(exists, b.min(b.max(b.sub(end, group.firstQuery), 0), size), 0);
  return group;
}

void Groups::writeRecord(const Reader &reader, Value number, const Group &group,
                         ArrayRef<std::pair<Value, Value>> lists) const {
  Emitter &b = reader.b;
  auto write = [&](int64_t field, Value value) {
    emitStore(b, value, unsorted, {number, b.i32(field)});
  };
  write(Record::Queries, group.queries);
  write(Record::Request, group.request);
  write(Record::KvHead, group.kvHead);
  write(Record::FirstQuery, group.firstQuery);
  write(Record::Number, number);
  Value count = b.i64(0);
  for (auto [part, list] : llvm::enumerate(lists)) {
    write(Record::getStart(part), list.first);
    write(Record::getLength(part), list.second);
    mla::GatherKVOp view = reader.views[part];
    count = b.add(count, b.mul(b.toI64(list.second), view.getBlockSize()));
  }
  emitStore(b,
            b.select(b.less(b.i32(0), group.queries),
                     b.toI32(b.min(count, kMaxCount)), -1),
            keys, number);
}

} // namespace mlac
