#include "lib/Model/Formats.h"

#include "lib/Model/Definitions.h"
#include "lib/Support/Source.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using llvm::createStringError;
using llvm::Expected;

namespace mlac::model {

using mla::FormatAttr;
using mla::ScaleAttr;
using mla::SegmentAttr;

Type findElementType(StringRef name, MLIRContext &context) {
  Builder b(&context);
  return llvm::StringSwitch<Type>(name)
      .Case("e4m3", b.getType<Float8E4M3FNType>())
      .Case("e4m3_fnuz", b.getType<Float8E4M3FNUZType>())
      .Case("bf16", b.getBF16Type())
      .Case("f16", b.getF16Type())
      .Case("f32", b.getF32Type())
      .Case("i32", b.getI32Type())
      .Case("i64", b.getI64Type())
      .Default(nullptr);
}

RowStorage::RowStorage(FormatAttr format)
    : rowSize(format.getRowBytes()),
      elementType(IntegerType::get(format.getContext(), 8)), format(format) {
  int64_t bytes = 0;
  bool areAllF32 = true;
  for (SegmentAttr segment : format.getSegments())
    if (ScaleAttr scale = segment.getScale(); scale && scale.getApart()) {
      bytes = std::max(bytes, scale.getOffset() + segment.getScaleBytes());
      areAllF32 &= scale.getType().isF32();
    }
  scaleType = areAllF32 ? Float32Type::get(format.getContext()) : elementType;
  scalesPerRow = bytes * 8 / scaleType.getIntOrFloatBitWidth();
}

/// Gives a format of one segment rows of `width` elements. Scales in the row
/// follow its codes, and a scale for the whole row stays one. `group`, if
/// given, replaces the size of the scales' group.
static Expected<FormatAttr> resize(FormatAttr format, int64_t width,
                                   std::optional<int64_t> group) {
  MLIRContext *context = format.getContext();
  std::string reason;
  ScopedDiagnosticHandler keepReason(
      context, [&](Diagnostic &diagnostic) { reason = diagnostic.str(); });
  auto onError = [&] { return emitError(UnknownLoc::get(context)); };
  auto refuse = [&] { return createStringError("the format " + reason); };

  SegmentAttr example = format.getSegments().front();
  int64_t codeBytes = width * example.getType().getWidth() / 8;
  ScaleAttr scale = example.getScale();
  if (scale) {
    bool coversRow = scale.getGroup() == example.getWidth();
    scale = ScaleAttr::getChecked(
        onError, context, scale.getType(),
        group.value_or(coversRow ? width : scale.getGroup()),
        scale.getApart() ? int64_t(0) : codeBytes, scale.getApart(),
        scale.getInterleaved(), scale.getRule(), scale.getFloor(),
        scale.getPowerOfTwo());
    if (!scale)
      return refuse();
  }
  auto segment =
      SegmentAttr::getChecked(onError, context, width, example.getType(),
                              int64_t(0), scale, example.getShuffled());
  if (!segment)
    return refuse();

  SmallVector<int64_t, 2> planes{codeBytes};
  if (scale && !scale.getApart()) {
    planes.resize(format.getPlanes().size() > 1 ? 2 : 1);
    planes.back() += segment.getScaleBytes();
  }
  format = FormatAttr::getChecked(onError, context, ArrayRef(planes),
                                  ArrayRef(segment));
  if (!format)
    return refuse();
  return format;
}

/// Null if the format has no f8E4M3FN elements.
static FormatAttr convertToFnuz(FormatAttr format) {
  MLIRContext *context = format.getContext();
  auto segments =
      llvm::map_to_vector(format.getSegments(), [&](SegmentAttr segment) {
        if (!isa<Float8E4M3FNType>(segment.getType()))
          return segment;
        return SegmentAttr::get(
            context, segment.getWidth(), Float8E4M3FNUZType::get(context),
            segment.getOffset(), segment.getScale(), segment.getShuffled());
      });
  auto converted = FormatAttr::get(context, format.getPlanes(), segments);
  return converted == format ? nullptr : converted;
}

static Expected<FormatDefinition> interpret(const Definition &definition) {
  auto refuse = [&](const Twine &reason) {
    return createStringError("format '" + definition.name + "' of '" +
                             definition.path + "' " + reason);
  };
  FormatDefinition entry{definition.name,
                         dyn_cast<FormatAttr>(definition.value)};
  if (auto fields = dyn_cast<DictionaryAttr>(definition.value)) {
    for (NamedAttribute field : fields) {
      Attribute value = field.getValue();
      if (field.getName() == "format")
        entry.format = dyn_cast<FormatAttr>(value);
      else if (field.getName() == "any_width" && isa<UnitAttr>(value))
        entry.anyWidth = true;
      else if (auto number = dyn_cast<IntegerAttr>(value);
               number && field.getName() == "max_inferred_width")
        entry.maxInferredWidth =
            number.getValue().getLimitedValue(mla::kMaxWidth);
      else
        return refuse("has the field '" + field.getName().strref() +
                      "', but may have only 'format = #mla.format<...>', "
                      "'any_width' and 'max_inferred_width = number'");
    }
  }
  if (!entry.format)
    return refuse(
        "must be a #mla.format, or a dictionary whose 'format' is one");

  auto [before, after] = StringRef(entry.name).split(FormatDefinition::kGroup);
  if ((before + after)
              .str()
              .find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") !=
          std::string::npos ||
      StringRef(entry.name).ends_with(kFnuzSuffix) ||
      findElementType(entry.name, *entry.format.getContext()))
    return refuse("must have a name of lower-case letters, digits and '_', "
                  "which is no element type's and does not end in '_fnuz'");
  if (before != entry.name &&
      (!entry.anyWidth || !entry.format.getSegments().front().getScale()))
    return refuse("has '$group' in its name, so needs 'any_width' and a scale");
  if (entry.anyWidth &&
      llvm::expectedToOptional(resize(entry.format, entry.format.getWidth(),
                                      std::nullopt)) != entry.format)
    return refuse("has 'any_width', so must be one segment and then its "
                  "scales, with no padding");
  return entry;
}

Expected<FormatTable> FormatTable::load(MLIRContext &context,
                                        ArrayRef<std::string> paths) {
  context.loadDialect<mla::MLADialect>();
  std::vector<DataFile> files{
#include "lib/Model/Formats.inc"
  };
  std::vector<std::unique_ptr<llvm::MemoryBuffer>> texts;
  for (StringRef path : paths) {
    if (llvm::Error error = readSource(path).moveInto(texts.emplace_back()))
      return error;
    files.push_back({path, texts.back()->getBuffer()});
  }
  Expected<std::vector<Definition>> parsed = parseDefinitions(files, context);
  if (!parsed)
    return parsed.takeError();
  FormatTable table(context);
  for (const Definition &definition : *parsed)
    if (llvm::Error error =
            interpret(definition).moveInto(table.definitions.emplace_back()))
      return error;
  return table;
}

/// Whether `name` is the definition's. Sets `group` if the name gives one.
static bool matchName(const FormatDefinition &definition, StringRef name,
                      std::optional<int64_t> &group) {
  auto [before, after] =
      StringRef(definition.name).split(FormatDefinition::kGroup);
  if (before == definition.name)
    return name == before;
  int32_t number = 0;
  if (!name.consume_front(before) || !name.consume_back(after) ||
      name.getAsInteger(10, number))
    return false;
  group = number;
  return true;
}

Expected<RowStorage> FormatTable::find(StringRef name, int64_t width) const {
  if (Type type = findElementType(name, *context))
    return RowStorage(width, type);

  StringRef stem = name;
  bool isFnuz = stem.consume_back(kFnuzSuffix);
  std::optional<int64_t> group;
  auto definition = llvm::find_if(definitions, [&](const auto &candidate) {
    return matchName(candidate, stem, group);
  });
  if (definition == definitions.end())
    return createStringError("no format is named '" + name + "'");

  FormatAttr format = definition->format;
  if (definition->anyWidth) {
    if (llvm::Error error = resize(format, width, group).moveInto(format))
      return error;
  } else if (format.getWidth() != width) {
    return createStringError("'" + name + "' is " + Twine(format.getWidth()) +
                             " wide");
  }
  if (isFnuz)
    format = convertToFnuz(format);
  if (!format)
    return createStringError("'" + stem + "' holds no FP8");
  return RowStorage(format);
}

} // namespace mlac::model
