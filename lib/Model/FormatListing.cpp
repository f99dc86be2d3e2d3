#include "lib/Model/FormatListing.h"

#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;

namespace mlac::model {

using mla::ScaleAttr;
using mla::SegmentAttr;

namespace {
/// A definition at one width, with one group size and one kind of FP8.
struct Instance {
  std::string name;
  RowStorage storage;
  bool isInferred;
};
} // namespace

/// The definition's name, or one name for each group size up to `width`.
static SmallVector<std::string> listNames(const FormatDefinition &definition,
                                          int64_t width) {
  auto [before, after] =
      StringRef(definition.name).split(FormatDefinition::kGroup);
  if (before == definition.name)
    return {definition.name};
  SmallVector<std::string> names;
  for (int64_t group = mla::kWidthStep; group <= width;
       group += mla::kWidthStep)
    if (width % group == 0)
      names.push_back((before + Twine(group) + after).str());
  return names;
}

static std::vector<Instance> listInstances(const FormatTable &table,
                                           int64_t width) {
  std::vector<Instance> instances;
  for (const FormatDefinition &definition : table.getDefinitions())
    for (const std::string &stem : listNames(definition, width))
      for (const std::string &name : {stem, stem + kFnuzSuffix.str()})
        if (auto storage = llvm::expectedToOptional(table.find(name, width)))
          instances.push_back(
              {name, *storage, width <= definition.maxInferredWidth});
  return instances;
}

/// Resets the fields that only writers use.
static Attribute dropRounding(mla::FormatAttr format) {
  auto segments =
      llvm::map_to_vector(format.getSegments(), [](SegmentAttr segment) {
        ScaleAttr scale = segment.getScale();
        if (!scale)
          return segment;
        return SegmentAttr::get(
            segment.getContext(), segment.getWidth(), segment.getType(),
            segment.getOffset(),
            ScaleAttr::get(scale.getContext(), scale.getType(),
                           scale.getGroup(), scale.getOffset(),
                           scale.getApart(), scale.getInterleaved(),
                           mla::ScaleRule::Quotient, /*floor=*/nullptr,
                           /*power_of_two=*/false),
            segment.getShuffled());
      });
  return mla::FormatAttr::get(format.getContext(), format.getPlanes(),
                              segments);
}

/// A format whose name extends an earlier one's, and which differs from it only
/// in how writers round scales, is read by the earlier one's kernels.
static StringRef findReaderName(const Instance &instance,
                                ArrayRef<Instance> instances) {
  Attribute layout = dropRounding(instance.storage.format);
  // The search ends at `instance` itself at the latest.
  return llvm::find_if(instances,
                       [&](const Instance &other) {
                         StringRef stem = other.name;
                         stem.consume_back(kFnuzSuffix);
                         return instance.name.starts_with(stem) &&
                                dropRounding(other.storage.format) == layout;
                       })
      ->name;
}

static llvm::json::Value describe(const Instance &instance,
                                  ArrayRef<Instance> instances) {
  mla::FormatAttr format = instance.storage.format;
  llvm::json::Array types, scaleTypes;
  for (SegmentAttr segment : format.getSegments()) {
    types.push_back(debugString(segment.getType()));
    if (ScaleAttr scale = segment.getScale(); scale && scale.getApart())
      scaleTypes.push_back(debugString(scale.getType()));
  }
  return llvm::json::Object{
      {"name", instance.name},
      {"width", format.getWidth()},
      {"attribute", debugString(Attribute(format))},
      {"read_as", findReaderName(instance, instances).str()},
      {"planes", llvm::json::Array(format.getPlanes())},
      {"types", std::move(types)},
      {"scale_types", std::move(scaleTypes)},
      {"scales_per_row", instance.storage.scalesPerRow},
      {"interleaved", format.isInterleaved()},
      {"inferred", instance.isInferred}};
}

std::string listFormats(const FormatTable &table) {
  SmallVector<std::string> lines;
  for (int64_t width = mla::kWidthStep; width <= mla::kMaxWidth;
       width += mla::kWidthStep) {
    std::vector<Instance> instances = listInstances(table, width);
    for (const Instance &instance : instances)
      lines.push_back(llvm::formatv("{0}", describe(instance, instances)));
  }
  return "[\n" + llvm::join(lines, ",\n") + "\n]\n";
}

} // namespace mlac::model
