#include "tools/mla-compile/Listing.h"

#include "lib/Support/Table.h"
#include "mlac/runtime.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mlac::compile {

/// The code of each name.
using Contents = MapVector<StringRef, SmallVector<const mlac_function *>>;

static Contents readContents(const mlac_bundle *bundle) {
  Contents contents;
  for (size_t index = 0;
       const mlac_function *function = mlac_bundle_function(bundle, index);
       ++index)
    contents[mlac_function_name(function)].push_back(function);
  return contents;
}

static std::string describeCode(const mlac_function *function) {
  StringRef kind = mlac_function_kind(function);
  std::string text = formatv("{0}: {1}", mlac_function_target(function), kind);
  int32_t major = 0, minor = 0;
  mlac_function_driver(function, &major, &minor);
  if (major)
    text += formatv(", needs a driver for {0} {1}.{2} or later",
                    kind == "hsaco" ? "ROCm" : "CUDA", major, minor);
  return text;
}

static void print(const Contents &contents, raw_ostream &os) {
  std::vector<TableRow> rows{{"targets", "kernel"}};
  SmallVector<std::string> codes;
  for (const auto &[name, functions] : contents) {
    rows.push_back({join(map_to_vector(functions,
                                       [](auto *function) {
                                         return StringRef(
                                             mlac_function_target(function));
                                       }),
                         ","),
                    name.str()});
    for (const mlac_function *function : functions)
      if (std::string code = describeCode(function); !is_contained(codes, code))
        codes.push_back(code);
  }
  printTable(rows, os);
  os << "\n" << join(codes, "\n") << "\n";
}

/// Empty if every function loads.
static std::string findObstacle(mlac_bundle *bundle, const Contents &contents,
                                mlac_device gpu) {
  const mlac_callable *callable = nullptr;
  for (StringRef name : make_first_range(contents))
    if (mlac_load(bundle, name.str().c_str(), gpu, nullptr, &callable) !=
        MLAC_OK)
      return mlac_last_error();
  return "";
}

Error listContents(StringRef bytes, raw_ostream &os) {
  mlac_bundle *bundle = nullptr;
  if (mlac_bundle_open_memory(bytes.data(), bytes.size(), &bundle) != MLAC_OK)
    return createStringError(Twine(mlac_last_error()));
  print(readContents(bundle), os);
  mlac_bundle_close(bundle);
  return Error::success();
}

Error listFile(const std::string &path, raw_ostream &os) {
  mlac_bundle *bundle = nullptr;
  if (mlac_bundle_open(path.c_str(), &bundle) != MLAC_OK)
    return createStringError(Twine(mlac_last_error()));
  Contents contents = readContents(bundle);
  print(contents, os);
  bool hasGpu = false;
  for (auto [kind, prefix] : {std::pair(MLAC_CUDA, "cuda"), {MLAC_HIP, "hip"}})
    for (int32_t index = 0; index < mlac_device_count(kind); ++index) {
      hasGpu = true;
      std::string obstacle = findObstacle(bundle, contents, {kind, index});
      os << (obstacle.empty()
                 ? formatv("It runs on {0}:{1}.\n", prefix, index).str()
                 : formatv("It does not run on {0}:{1}: {2}\n", prefix, index,
                           obstacle)
                       .str());
    }
  if (!hasGpu)
    os << "This machine has no NVIDIA or AMD GPU with a working driver.\n";
  mlac_bundle_close(bundle);
  return Error::success();
}

} // namespace mlac::compile
