#include "lib/Compiler/BundleWriter.h"

#include "runtime/include/mlac/runtime.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/EndianStream.h"

using namespace llvm;

namespace mlac {

void BundleWriter::add(json::Object function, const Target &target,
                       const CodeObject &object) {
  function["object"] = objects.size();
  functions.push_back(std::move(function));
  json::Object entry{{"target", target.getName()},
                     {"kind", object.kind},
                     {"size", object.bytes.size()},
                     {"features", object.features}};
  if (!object.driver.empty())
    entry["driver"] = json::Array{object.driver.getMajor(),
                                  object.driver.getMinor().value_or(0)};
  objects.push_back(std::move(entry));
  code += object.bytes;
}

template <typename T>
static std::string encode(T value) {
  std::string bytes;
  raw_string_ostream stream(bytes);
  support::endian::write(stream, value, endianness::little);
  return bytes;
}

std::string BundleWriter::finish() && {
  std::string manifest = formatv(
      "{0}", json::Value(json::Object{{"objects", std::move(objects)},
                                      {"functions", std::move(functions)}}));
  std::string checked = encode<uint64_t>(manifest.size()) + manifest + code;
  return "MLACBNDL" + encode(uint32_t(MLAC_BUNDLE_VERSION)) +
         encode(crc32(arrayRefFromStringRef(checked))) + checked;
}

} // namespace mlac
