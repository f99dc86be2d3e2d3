#include "runtime/Container.h"

#include "runtime/Error.h"

#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>
#include <zlib.h>

using namespace mlac::runtime;

namespace {
struct Header {
  std::array<char, 8> magic;
  uint32_t version;
  uint32_t checksum;
  uint64_t manifestSize;
};
} // namespace

static_assert(sizeof(Header) == 24 &&
              std::endian::native == std::endian::little);

static constexpr std::string_view kMagic = "MLACBNDL";

static Header parseHeader(std::string_view bytes) {
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size())))
    fail(MLAC_ERROR_BUNDLE, "not a bundle: it does not start with ", kMagic);
  if (bytes.size() < sizeof(Header))
    fail(MLAC_ERROR_BUNDLE, "the bundle is truncated: its header needs ",
         sizeof(Header), " bytes, found ", bytes.size());

  Header header;
  std::memcpy(&header, bytes.data(), sizeof(Header));
  if (header.version < 1 || header.version > MLAC_BUNDLE_VERSION)
    fail(MLAC_ERROR_BUNDLE, "the bundle has format version ", header.version,
         ", but this runtime reads versions 1 to ", MLAC_BUNDLE_VERSION,
         header.version > 0 ? "; it needs a newer mlac" : "");
  return header;
}

Manifest mlac::runtime::parseContainer(std::string_view bytes) {
  Header header = parseHeader(bytes);
  std::string_view body = bytes.substr(sizeof(Header));
  if (header.manifestSize > body.size())
    fail(MLAC_ERROR_BUNDLE, "the bundle is truncated: its manifest needs ",
         header.manifestSize, " bytes, found ", body.size());

  std::string_view summed = bytes.substr(offsetof(Header, manifestSize));
  if (crc32_z(0, reinterpret_cast<const Bytef *>(summed.data()),
              summed.size()) != header.checksum)
    fail(MLAC_ERROR_BUNDLE,
         "the bundle is truncated or corrupt: its checksum does not match");
  Manifest manifest = parseManifest(body.substr(0, header.manifestSize),
                                    body.substr(header.manifestSize));
  manifest.version = header.version;
  return manifest;
}

static std::string readBundleFile(const char *path) {
  auto close = [](FILE *file) { std::fclose(file); };
  std::unique_ptr<FILE, decltype(close)> file(std::fopen(path, "rbe"));
  if (!file)
    fail(MLAC_ERROR_SYSTEM, std::generic_category().message(errno));

  constexpr size_t kChunk = 1 << 16;
  std::string bytes;
  while (!std::feof(file.get())) {
    size_t size = bytes.size();
    bytes.resize(size + kChunk);
    bytes.resize(size + std::fread(&bytes[size], 1, kChunk, file.get()));
    if (std::ferror(file.get()))
      fail(MLAC_ERROR_SYSTEM, std::generic_category().message(errno));
    // Refuses a huge file of another kind without reading it all.
    parseHeader(bytes);
  }
  return bytes;
}

Manifest mlac::runtime::readContainer(const char *path) {
  try {
    return parseContainer(readBundleFile(path));
  } catch (const Error &error) {
    fail(error.status, path, ": ", error.what());
  }
}
