#include "tools/mla-run/Flags.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"

namespace cl = llvm::cl;

namespace mlac::run {

Flags::Flags()
    : function("function", cl::value_desc("name"), cl::cat(code),
               cl::desc("The function to run, if there are several")),
      target("target", cl::value_desc("name"), cl::cat(code),
             cl::desc("Default: MLAC_TARGET, else the GPU's own, else cpu")),
      simulate("simulate", cl::cat(code),
               cl::desc("Use the simulator even if there is such a GPU")),
      presets("presets", cl::value_desc("file.mlir"), cl::cat(code),
              cl::desc("Read more schedule presets")),
      inputFiles("input", cl::value_desc("file.safetensors"), cl::cat(inputs),
                 cl::desc("Read arguments by name; the others are random")),
      shapes("shape", cl::value_desc("name=4x64x576"), cl::cat(inputs),
             cl::desc("The shape of a random tensor; ? infers a size")),
      ranges("range", cl::value_desc("name=low:high"), cl::cat(inputs),
             cl::desc("Draw a tensor uniformly, from low to just below high")),
      values("set", cl::value_desc("name=value"), cl::cat(inputs),
             cl::desc("The value of a scalar")),
      seed("seed", cl::cat(inputs),
           cl::desc("Of the random tensors (default: 0)")),
      traits("data", cl::CommaSeparated, cl::cat(inputs),
             cl::desc("Give random queries and caches these traits"),
             cl::values(clEnumValN(Trait::Sinks, "sinks",
                                   "A few keys take nearly all the weight"),
                        clEnumValN(Trait::NullSinks, "null-sinks",
                                   "The same, and their values are 0"),
                        clEnumValN(Trait::Outliers, "outliers",
                                   "A few channels are 8 times as large"),
                        clEnumValN(Trait::Positive, "positive",
                                   "No element is negative"),
                        clEnumValN(Trait::NaNQueries, "nan-queries",
                                   "A few queries hold NaN or an infinity"),
                        clEnumValN(Trait::NaNKeys, "nan-keys",
                                   "So do a few keys and values"))),
      checkedRows("check-rows", cl::value_desc("count|all"), cl::init("32"),
                  cl::cat(results),
                  cl::desc("How many query rows to compare (default: 32)")) {}

LoadOptions Flags::getLoadOptions() const {
  std::string forced = llvm::sys::Process::GetEnv("MLAC_TARGET").value_or("");
  return {.function = function,
          .target = target.empty() ? forced : target.getValue(),
          .simulate = simulate,
          .presetFiles = {presets.begin(), presets.end()}};
}

InputOptions Flags::getInputOptions() const {
  auto copy = [](const auto &list) {
    return std::vector(list.begin(), list.end());
  };
  auto warn = [](llvm::StringRef message) {
    llvm::WithColor::warning() << message << "\n";
  };
  return {copy(inputFiles), copy(shapes), copy(values), copy(ranges), seed,
          copy(traits),     warn};
}

Expected<int64_t> Flags::getCheckedRows() const {
  int64_t rows = reference::kAllRows;
  if (checkedRows != "all" &&
      (!llvm::to_integer(checkedRows, rows, 10) || rows < 1))
    return makeError("--check-rows {0}: expected a positive count or 'all'",
                     checkedRows.getValue());
  return rows;
}

} // namespace mlac::run
