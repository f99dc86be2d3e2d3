#include "lib/Harness/Timeline.h"

#include "passes/Lowering/GPU/Trace.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace mlac::run {

static double toMicroseconds(int64_t nanoseconds) {
  return double(nanoseconds) / 1e3;
}

Timeline::Timeline(ArrayRef<int64_t> records, ArrayRef<std::string> names) {
  std::optional<uint32_t> someTick;
  int64_t earliest = 0;
  for (; !records.empty(); records = records.drop_front(trace::kTrackLength)) {
    // A launch in a loop of no trips writes nothing.
    if (Hi_32(records[0]) >= names.size())
      continue;
    Track &track = tracks.emplace_back(Track{
        names[Hi_32(records[0])], names[Lo_32(records[0])], Hi_32(records[1])});
    for (int64_t record : records.take_front(trace::kTrackLength)
                              .drop_front(trace::kHeaderLength)) {
      someTick = someTick.value_or(Lo_32(record));
      // The ticks may have wrapped around.
      int64_t time =
          int64_t(int32_t(Lo_32(record) - *someTick)) * Lo_32(records[1]);
      earliest = std::min(earliest, time);
      if (!track.spans.empty())
        track.spans.back().end = time;
      if (names[Hi_32(record)] == trace::kEnd)
        break;
      track.spans.push_back({names[Hi_32(record)], time, time});
    }
    track.isFull = std::ssize(track.spans) + trace::kHeaderLength + 1 ==
                   trace::kTrackLength;
    if (track.isFull)
      track.spans.back().activity = "not recorded";
  }
  for (Track &track : tracks)
    for (Span &span : track.spans) {
      span.start -= earliest;
      span.end -= earliest;
    }
}

void Timeline::writeJson(raw_ostream &os) const {
  json::OStream stream(os);
  stream.array([&] {
    int64_t process = 0;
    for (auto [thread, track] : enumerate(tracks)) {
      auto name = [&](StringRef what, std::string text) {
        stream.value(json::Object{{"ph", "M"},
                                  {"name", what},
                                  {"pid", process},
                                  {"tid", thread + 1},
                                  {"args", json::Object{{"name", text}}}});
      };
      if (thread == 0 || tracks[thread - 1].kernel != track.kernel ||
          tracks[thread - 1].block != track.block) {
        ++process;
        name("process_name",
             formatv("{0}, block {1}", track.kernel, track.block));
      }
      name("thread_name", track.role.str());
      for (const Span &span : track.spans)
        stream.value(json::Object{
            {"ph", "X"},
            {"name", span.activity},
            {"cat", span.activity.starts_with(trace::kWait) ? "wait" : "run"},
            {"pid", process},
            {"tid", thread + 1},
            {"ts", toMicroseconds(span.start)},
            {"dur", toMicroseconds(span.end - span.start)}});
    }
  });
}

void Timeline::summarizeRole(ArrayRef<const Track *> tracks, raw_ostream &os) {
  constexpr size_t kShown = 5;
  MapVector<StringRef, int64_t> totals;
  for (const Track *track : tracks)
    for (const Span &span : drop_begin(track->spans))
      totals[span.activity] += span.end - span.start;
  auto longest = totals.takeVector();
  llvm::sort(longest, [](auto &a, auto &b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  os << "    " << tracks.front()->role << ": ";
  interleaveComma(ArrayRef(longest).take_front(kShown), os, [&](auto &total) {
    os << formatv("{0} {1:f2}", total.first,
                  toMicroseconds(total.second / std::ssize(tracks)));
  });
  os << "\n";
}

void Timeline::summarize(raw_ostream &os) const {
  MapVector<StringRef, MapVector<StringRef, SmallVector<const Track *>>>
      launches;
  for (const Track &track : tracks)
    launches[track.kernel][track.role].push_back(&track);
  os << "trace, in microseconds; a role's times are means over its blocks\n";
  std::optional<int64_t> previousEnd;
  for (const auto &[kernel, roles] : launches) {
    int64_t start = INT64_MAX, ready = INT64_MAX, end = 0;
    for (const Track *track : make_pointer_range(make_filter_range(
             tracks, [&](const Track &own) { return own.kernel == kernel; }))) {
      start = std::min(start, track->spans.front().start);
      ready = std::min(ready, track->spans.front().end);
      end = std::max(end, track->spans.back().end);
    }
    os << formatv("  {0}\n    starts at {1:f2}, runs from {2:f2} to {3:f2}",
                  kernel, toMicroseconds(start), toMicroseconds(ready),
                  toMicroseconds(end));
    if (previousEnd)
      os << formatv(", after a gap of {0:f2}",
                    toMicroseconds(ready - *previousEnd));
    os << "\n";
    previousEnd = end;
    for (const auto &role : make_second_range(roles))
      summarizeRole(role, os);
  }
}

} // namespace mlac::run
