// Writes out a function of `mla` ops, as a kernel's name directs.

#ifndef MLAC_LIB_MODEL_PROGRAMWRITER_H
#define MLAC_LIB_MODEL_PROGRAMWRITER_H

#include "lib/Model/Formats.h"
#include "lib/Model/KernelName.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace mlac::model {

/// `tensor<?x...x?x` and then `tail`, such as "128xbf16".
std::string makeTensor(int64_t dynamicAxes, const llvm::Twine &tail);

/// A bad option is reported by `finish`, so nothing else can fail.
class ProgramWriter {
public:
  explicit ProgramWriter(const KernelName &name) : name(name) {}

  // The name's options. Each that it has must be asked for.

  bool has(const llvm::Twine &flag);
  /// Without `absent`, the option is required.
  int64_t getNumber(const llvm::Twine &key, std::optional<int64_t> absent = {});
  /// As an MLIR type.
  std::string getElement(const llvm::Twine &key, llvm::StringRef absent = "");
  NamedFormat getFormat(const llvm::Twine &key, int64_t width);

  // Each of these gives a part of an op, or nothing if the name lacks its
  // option.

  /// Declares an argument, and gives `%name`.
  std::string argument(const llvm::Twine &name, const llvm::Twine &type);
  /// `keyword(%name : type)`, of an argument that it declares.
  std::string clause(llvm::StringRef keyword, const llvm::Twine &name,
                     const llvm::Twine &type);
  /// The same if there is an option `name`. With `name=number`, the argument
  /// has the type `scalar`, if that is given.
  std::string optionalClause(llvm::StringRef keyword, const llvm::Twine &name,
                             const llvm::Twine &type,
                             llvm::StringRef scalar = "");
  /// `keyword`; and `keyword(n)`.
  std::string flag(llvm::StringRef keyword, llvm::StringRef prefix = "");
  std::string count(llvm::StringRef keyword, llvm::StringRef prefix = "");
  /// `keyword(word)`, for one of `words`.
  std::string choice(llvm::StringRef keyword,
                     llvm::ArrayRef<llvm::StringRef> words);
  /// `keyword(#mla.format<...>)`, unless the format needs no attribute.
  std::string formatClause(llvm::StringRef keyword, const NamedFormat &format);

  struct Result {
    std::string name, type;
  };
  /// `typed` are the values whose types come before those of the results.
  void addOp(llvm::ArrayRef<Result> results, llvm::StringRef op,
             llvm::ArrayRef<std::string> parts,
             llvm::ArrayRef<std::string> typed);
  llvm::Expected<std::string> finish(llvm::ArrayRef<std::string> returned);

private:
  const std::string *find(const llvm::Twine &key);
  void reject(const llvm::Twine &reason);
  std::string listTypes(llvm::ArrayRef<std::string> values) const;

  const KernelName &name;
  llvm::StringSet<> asked;
  /// By name, with its `%`.
  llvm::StringMap<std::string> types;
  llvm::SmallVector<std::string> arguments;
  std::string body, fault;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_PROGRAMWRITER_H
