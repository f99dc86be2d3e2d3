#include "lib/Harness/TensorFile.h"

#include "lib/Support/Source.h"
#include "mlir/AsmParser/AsmParser.h"
#include "runtime/JsonNesting.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace mlac::run {
namespace {

constexpr size_t kPrefixSize = sizeof(uint64_t);
constexpr int kMaxNesting = 16;

/// The format's name for each element type, and MLIR's.
constexpr std::pair<StringLiteral, StringLiteral> kTypes[] = {
    {"BF16", "bf16"},         {"F16", "f16"},
    {"F32", "f32"},           {"F64", "f64"},
    {"BOOL", "i1"},           {"I8", "i8"},
    {"I16", "i16"},           {"I32", "i32"},
    {"I64", "i64"},           {"U8", "ui8"},
    {"U16", "ui16"},          {"U32", "ui32"},
    {"U64", "ui64"},          {"F8_E5M2", "f8E5M2"},
    {"F8_E4M3", "f8E4M3FN"},  {"F8_E4M3FNUZ", "f8E4M3FNUZ"},
    {"F8_E8M0", "f8E8M0FNU"}, {"F8_E5M2FNUZ", "f8E5M2FNUZ"},
};

/// What the header says of one tensor.
struct Entry {
  std::string dtype;
  std::vector<int64_t> shape, offsets;
};

/// LLVM's own reader casts 2^63 to int64_t, which is undefined.
struct Integer {
  int64_t value;
};

bool fromJSON(const json::Value &value, Integer &integer, json::Path path) {
  if (value.getAsNumber() >= 0x1p63) {
    path.report("expected an integer below 2^63");
    return false;
  }
  return json::fromJSON(value, integer.value, path);
}

bool mapIntegers(json::ObjectMapper &fields, StringLiteral key,
                 std::vector<int64_t> &values) {
  std::vector<Integer> integers;
  if (!fields.map(key, integers))
    return false;
  for (Integer integer : integers)
    values.push_back(integer.value);
  return true;
}

bool fromJSON(const json::Value &value, Entry &entry, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("dtype", entry.dtype) &&
         mapIntegers(fields, "shape", entry.shape) &&
         mapIntegers(fields, "data_offsets", entry.offsets);
}

} // namespace

/// The bytes of a tensor, or UINT64_MAX if there are more.
static uint64_t countBytes(mlir::Type type, ArrayRef<int64_t> shape) {
  uint64_t bytes = Tensor::getElementSize(type);
  for (uint64_t size : shape)
    bytes = SaturatingMultiply(bytes, size);
  return bytes;
}

static Expected<Tensor> readTensor(const json::Value &description,
                                   StringRef data, mlir::MLIRContext &context) {
  Entry entry;
  json::Path::Root root("entry");
  if (!fromJSON(description, entry, root))
    return root.getError();

  // Its shape counts elements, of which a byte holds two.
  if (entry.dtype == "F4") {
    if (entry.shape.empty() || entry.shape.back() % 2 != 0)
      return makeError("its rows of F4 are not whole bytes");
    entry.shape.back() /= 2;
    entry.dtype = "U8";
  }
  const auto *names =
      find_if(kTypes, [&](auto pair) { return pair.first == entry.dtype; });
  if (names == std::end(kTypes))
    return makeError("unknown dtype '{0}'", entry.dtype);
  mlir::Type type = mlir::parseType(names->second, &context);
  if (any_of(entry.shape, [](int64_t size) { return size < 0; }))
    return makeError("its shape has a negative size");
  if (entry.offsets.size() != 2 || entry.offsets[0] < 0 ||
      entry.offsets[0] > entry.offsets[1])
    return makeError("its data_offsets are not [begin, end]");
  if (entry.offsets[1] > std::ssize(data))
    return makeError("it ends at byte {0}, but the file has {1} bytes of data",
                     entry.offsets[1], data.size());
  StringRef bytes = data.slice(entry.offsets[0], entry.offsets[1]);
  if (bytes.size() != countBytes(type, entry.shape))
    return makeError("its {0} bytes are not a {1} tensor of shape [{2}]",
                     bytes.size(), entry.dtype, formatShape(entry.shape));

  Expected<Tensor> tensor = Tensor::create(type, entry.shape);
  if (tensor)
    copy(bytes, tensor->getBytes().begin());
  return tensor;
}

static Expected<std::vector<NamedTensor>>
readTensors(StringRef file, mlir::MLIRContext &context) {
  if (file.size() < kPrefixSize ||
      support::endian::read64le(file.data()) > file.size() - kPrefixSize)
    return makeError("not a safetensors file, or truncated in its header");
  StringRef text =
      file.substr(kPrefixSize, support::endian::read64le(file.data()));
  if (runtime::nestsDeeperThan(text, kMaxNesting))
    return makeError("the header nests more than {0} deep", kMaxNesting);
  Expected<json::Value> header = json::parse(text);
  if (!header)
    return makeError("the header is not JSON: {0}",
                     toString(header.takeError()));
  json::Object *entries = header->getAsObject();
  if (!entries)
    return makeError("the header is not a JSON object");
  entries->erase("__metadata__");

  StringRef data = file.drop_front(kPrefixSize + text.size());
  std::vector<NamedTensor> tensors;
  size_t total = 0;
  for (const auto *entry : json::sortedElements(*entries)) {
    std::string name = entry->first.str();
    Expected<Tensor> tensor = readTensor(entry->second, data, context);
    if (!tensor)
      return makeError("tensor '{0}': {1}", name, toString(tensor.takeError()));
    // Each is copied, so a small file could otherwise fill the memory.
    total += tensor->getBytes().size();
    if (total > data.size())
      return makeError("its tensors overlap: they need more than its {0} bytes "
                       "of data",
                       data.size());
    tensors.push_back({name, *tensor});
  }
  return tensors;
}

Expected<std::vector<NamedTensor>> readTensorFile(StringRef path,
                                                  mlir::MLIRContext &context) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return createFileError(path, file.getError());
  auto tensors = readTensors((*file)->getBuffer(), context);
  if (!tensors)
    return createFileError(path, tensors.takeError());
  return tensors;
}

static std::string makeHeader(ArrayRef<NamedTensor> tensors) {
  json::Object entries;
  size_t offset = 0;
  for (const auto &[name, tensor] : tensors) {
    std::string type = formatv("{0}", tensor.getElementType());
    const auto *names =
        find_if(kTypes, [&](auto pair) { return pair.second == type; });
    assert(names != std::end(kTypes) && "every type of a bundle is listed");
    size_t end = offset + tensor.getBytes().size();
    entries[name] = json::Object{{"dtype", names->first},
                                 {"shape", json::Array(tensor.getShape())},
                                 {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string header = formatv("{0}", json::Value(std::move(entries)));
  header.resize(alignTo(header.size(), kPrefixSize), ' ');
  return header;
}

Error writeTensorFile(StringRef path, ArrayRef<NamedTensor> tensors) {
  // Widest elements first, so that a reader which maps the file finds every
  // tensor aligned.
  std::vector<NamedTensor> ordered = tensors;
  auto key = [](const NamedTensor &named) {
    return std::pair(Tensor::getElementSize(named.tensor.getElementType()),
                     StringRef(named.name));
  };
  sort(ordered, [&](const auto &a, const auto &b) { return key(a) > key(b); });
  std::string header = makeHeader(ordered);

  std::string contents(kPrefixSize, '\0');
  support::endian::write64le(contents.data(), header.size());
  contents += header;
  for (const auto &[name, tensor] : ordered)
    contents.append(tensor.getBytes().data(), tensor.getBytes().size());
  return writeOutput(path, contents);
}

} // namespace mlac::run
