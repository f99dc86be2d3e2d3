#include "lib/Support/Source.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/ConvertUTF.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>

using namespace mlir;
using llvm::createStringError;
using llvm::MemoryBuffer;

namespace mlac {

constexpr size_t kMaxMiB = 64;
constexpr int kMaxNesting = 200;

/// The parser recurses on brackets, and would overflow its stack.
static bool nestsTooDeeply(StringRef text) {
  int depth = 0;
  while (!text.empty()) {
    if (text.consume_front("//")) {
      text = text.drop_until([](char c) { return c == '\n'; });
    } else if (text.consume_front("\"")) {
      while (!text.empty() && !text.consume_front("\""))
        text = text.substr(text.front() == '\\' ? 2 : 1);
    } else if (!text.consume_front("->")) {
      if (StringRef("([{<").contains(text.front()) && ++depth > kMaxNesting)
        return true;
      if (StringRef(")]}>").contains(text.front()) && depth > 0)
        --depth;
      text = text.drop_front();
    }
  }
  return false;
}

llvm::Expected<std::unique_ptr<MemoryBuffer>> copySource(StringRef text,
                                                         StringRef name) {
  if (text.size() > kMaxMiB << 20)
    return createStringError("'" + name + "' is larger than the limit of " +
                             Twine(kMaxMiB) + " MiB");
  if (llvm::hasUTF16ByteOrderMark({text.data(), text.size()}))
    return createStringError("'" + name + "' is UTF-16; save it as UTF-8");
  text.consume_front("\xEF\xBB\xBF");
  if (nestsTooDeeply(text))
    return createStringError("'" + name +
                             "' nests brackets deeper than the limit of " +
                             Twine(kMaxNesting));
  return MemoryBuffer::getMemBufferCopy(text, name);
}

llvm::Expected<std::unique_ptr<MemoryBuffer>> readSource(StringRef path) {
  bool isPiped = path == "-";
  std::ifstream file;
  if (!isPiped)
    file.open(path.str(), std::ios::binary);
  std::istream &stream = isPiped ? std::cin : file;
  // One byte past the limit is enough to refuse a source, however long.
  size_t room = (kMaxMiB << 20) + 1;
  auto text = std::make_unique_for_overwrite<char[]>(room);
  size_t size = stream.read(text.get(), room).gcount();
  if (size < room && !stream.eof())
    return createStringError("cannot read '" + path +
                             "': " + llvm::errnoAsErrorCode().message());
  return copySource({text.get(), size}, isPiped ? "<stdin>" : path);
}

llvm::Error openSource(StringRef path, llvm::SourceMgr &sources) {
  auto text = readSource(path);
  if (!text)
    return text.takeError();
  sources.AddNewSourceBuffer(std::move(*text), SMLoc());
  return llvm::Error::success();
}

OwningOpRef<ModuleOp> parseSource(llvm::SourceMgr &sources,
                                  MLIRContext &context, AsmParserState *state) {
  Block block;
  if (failed(parseAsmSourceFile(sources, &block, &context, state)))
    return nullptr;
  StringRef name =
      sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier();
  return detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &block, &context, FileLineColLoc::get(&context, name, 0, 0));
}

/// Devices and pipes hold nothing to lose, so they never count.
static bool isSameFile(const std::string &first, const std::string &second) {
  namespace fs = std::filesystem;
  if (first.empty() || second.empty())
    return false;
  std::error_code error;
  if (fs::exists(first, error))
    return fs::is_regular_file(first, error) &&
           fs::equivalent(first, second, error);
  auto resolve = [&](const std::string &path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return resolve(first) == resolve(second) && !error;
}

llvm::Error checkOutputs(ArrayRef<std::string> outputs,
                         ArrayRef<std::string> inputs) {
  for (auto [index, output] : llvm::enumerate(outputs)) {
    std::string written = output == "-" ? "/dev/stdout" : output;
    for (const std::string &input : inputs)
      if (isSameFile(written, input == "-" ? "/dev/stdin" : input))
        return createStringError("cannot write '" + Twine(output) +
                                 "': it is an input, '" + input + "'");
    for (const std::string &earlier : outputs.take_front(index))
      if (isSameFile(written, earlier))
        return createStringError("cannot write '" + Twine(output) +
                                 "': it is another output, '" + earlier + "'");
  }
  return llvm::Error::success();
}

llvm::Error writeOutput(StringRef path, StringRef contents) {
  // The one path for which the stream below is not a file's.
  if (path == "/dev/null")
    return llvm::Error::success();
  // A limit on file size then fails the write; LLVM would report a crash.
  sigset_t tooLarge;
  sigemptyset(&tooLarge);
  sigaddset(&tooLarge, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &tooLarge, nullptr);
  llvm::Error failure = llvm::writeToOutput(path, [&](raw_ostream &os) {
    os << contents;
    os.flush();
    // An error left on a file's stream aborts the process.
    auto &file = static_cast<llvm::raw_fd_ostream &>(os);
    std::error_code error = file.error();
    file.clear_error();
    return llvm::errorCodeToError(error);
  });
  if (!failure)
    return failure;
  return createStringError(
      "cannot write '" + path +
      "': " + llvm::errorToErrorCode(std::move(failure)).message());
}

} // namespace mlac
