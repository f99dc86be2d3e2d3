#include "lib/Model/Formats.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace llvm;

namespace mlac::model {

StringRef findElement(StringRef name) {
  return StringSwitch<StringRef>(name)
      .Case("e4m3", "f8E4M3FN")
      .Case("e4m3_fnuz", "f8E4M3FNUZ")
      .Cases({"bf16", "f16", "f32", "i32", "i64"}, name)
      .Default("");
}

/// `rest` is a second segment, if there is one.
static NamedFormat pack(ArrayRef<int64_t> planes, int64_t width, StringRef type,
                        StringRef scale, StringRef rest = "") {
  std::string segments =
      formatv("<width = {0}, type = {1}, offset = 0", width, type);
  if (!scale.empty())
    segments += formatv(",\n   scale = <{0}>", scale);
  segments += rest.empty() ? ">" : formatv(">,\n  <{0}>", rest).str();
  return {.rowSize = std::reduce(planes.begin(), planes.end()),
          .element = "i8",
          .attribute =
              formatv("#mla.format<planes = [{0}], segments = [\n  {1}]>",
                      make_range(planes.begin(), planes.end()), segments),
          .hasOneHead = planes.size() > 1};
}

static NamedFormat withScalesApart(NamedFormat format, StringRef element,
                                   int64_t count) {
  format.scaleElement = element;
  format.scalesApart = count;
  return format;
}

static std::optional<NamedFormat> findFp8(StringRef name, int64_t width) {
  StringRef type =
      findElement(name.consume_back("_fnuz") ? "e4m3_fnuz" : "e4m3");
  constexpr StringLiteral kRounded = ", power_of_two = true";
  if (name == "fp8")
    return pack(width, width, type, "");
  if (width == 576 &&
      (name == "deepseek_v32" || name == "deepseek_v32_unrounded"))
    return pack(
        656, 512, type,
        formatv("type = f32, group = 128, offset = 512, floor = 1.0e-4{0}",
                name == "deepseek_v32" ? kRounded : "")
            .str(),
        "width = 64, type = bf16, offset = 528");
  if (width == 512 && name == "deepseek_v4")
    return pack({576, 8}, 448, type,
                "type = f8E8M0FNU, group = 64, offset = 576, floor = 1.0e-4",
                "width = 64, type = bf16, offset = 448");

  StringRef rounding = name.consume_back("_pow2") ? kRounded : "";
  auto describeScale = [&](int64_t group, const Twine &place) -> std::string {
    return formatv("type = f32, group = {0}, offset = {1}, rule = product, "
                   "floor = 1.0e-4{2}",
                   group, place, rounding);
  };
  if (name == "indexer_fp8")
    return pack({width, 4}, width, type, describeScale(width, Twine(width)));
  int64_t group = 0;
  if (!name.consume_front("fp8_by_") || name.getAsInteger(10, group) ||
      group <= 0)
    return std::nullopt;
  return withScalesApart(
      pack(width, width, type, describeScale(group, "0, apart = true")), "f32",
      width / group);
}

static std::optional<NamedFormat> findFp4(StringRef name, int64_t width) {
  constexpr StringLiteral kType = "f4E2M1FN";
  std::string mx = "type = f8E8M0FNU, group = 32, rule = exponent, offset = ";
  if (name == "indexer_mxfp4")
    return pack({width / 2, width / 32}, width, kType,
                mx + std::to_string(width / 2));
  bool isInterleaved = name.consume_back("_interleaved"),
       isMx = name == "mxfp4";
  if (!isMx && name != "nvfp4")
    return std::nullopt;
  std::string scale = (isMx ? mx : "type = f8E4M3FN, group = 16, offset = ") +
                      "0, apart = true" +
                      (isInterleaved ? ", interleaved = true" : "");
  NamedFormat format = pack(width / 2, width, kType, scale);
  format.isInterleaved = isInterleaved;
  return withScalesApart(format, "i8", width / (isMx ? 32 : 16));
}

std::optional<NamedFormat> NamedFormat::find(StringRef name, int64_t width) {
  if (StringRef element = findElement(name); !element.empty())
    return NamedFormat{width, element.str()};
  return name.contains("fp4") ? findFp4(name, width) : findFp8(name, width);
}

} // namespace mlac::model
