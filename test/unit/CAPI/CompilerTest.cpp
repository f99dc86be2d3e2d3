#include "mlac/compiler.h"
#include "mlac/runtime.h"

#include "gmock/gmock.h"

#include <cmath>
#include <csignal>
#include <future>
#include <iterator>
#include <latch>
#include <sys/resource.h>

using namespace testing;

namespace {

constexpr std::string_view kProgram = R"(
func.func @attend(%q: tensor<?x?x64xf16>, %kv: tensor<?x1x64xf16>, %scale: f32)
    -> tensor<?x?xf32> {
  %view = mla.gather_kv %kv : tensor<?x1x64xf16> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return %lse : tensor<?x?xf32>
})";

using Options = std::unique_ptr<mlac_options, decltype(&mlac_options_destroy)>;

Options makeOptions(std::initializer_list<const char *> targets,
                    uint32_t flags = 0) {
  Options options(mlac_options_create(), mlac_options_destroy);
  for (const char *target : targets)
    EXPECT_EQ(mlac_options_add_target(options.get(), target), MLAC_COMPILE_OK);
  EXPECT_EQ(mlac_options_set_flags(options.get(), flags), MLAC_COMPILE_OK);
  return options;
}

struct Compiled {
  mlac_compile_status status;
  std::string bytes;
  /// Each as "severity file:line:column message".
  std::vector<std::string> diagnostics;
};

void record(const mlac_diagnostic *diagnostic, void *user) {
  constexpr const char *kSeverities[] = {"error", "warning", "remark", "note"};
  std::ostringstream text;
  text << kSeverities[diagnostic->severity] << ' ';
  if (diagnostic->file)
    text << diagnostic->file << ':' << diagnostic->line << ':'
         << diagnostic->column << ' ';
  text << diagnostic->message;
  static_cast<Compiled *>(user)->diagnostics.push_back(text.str());
}

Compiled compile(const Options &options, std::string_view source = kProgram) {
  Compiled compiled;
  mlac_output *output = nullptr;
  compiled.status = mlac_compile(options.get(), "in.mlir", source.data(),
                                 source.size(), record, &compiled, &output);
  EXPECT_EQ(output != nullptr, compiled.status == MLAC_COMPILE_OK);
  if (output)
    compiled.bytes.assign(mlac_output_data(output), mlac_output_size(output));
  mlac_output_destroy(output);
  return compiled;
}

auto failsWith(const std::string &message) {
  return AllOf(
      Field("status", &Compiled::status, MLAC_COMPILE_ERROR_FAILED),
      Field("diagnostics", &Compiled::diagnostics,
            Contains(AllOf(StartsWith("error "), HasSubstr(message)))));
}

/// Each function's target and kind of object.
std::vector<std::string> listCode(const Compiled &compiled) {
  mlac_bundle *bundle = nullptr;
  std::vector<std::string> code;
  if (mlac_bundle_open_memory(compiled.bytes.data(), compiled.bytes.size(),
                              &bundle))
    return compiled.diagnostics;
  for (size_t index = 0; index < mlac_bundle_function_count(bundle); ++index) {
    const mlac_function *function = mlac_bundle_function(bundle, index);
    code.push_back(mlac_function_target(function) + std::string(" ") +
                   mlac_function_kind(function));
  }
  mlac_bundle_close(bundle);
  return code;
}

class ScopedVariable {
public:
  ScopedVariable(const char *name, const char *value) : name(name) {
    if (const char *found = getenv(name))
      previous = found;
    setenv(name, value, 1);
  }
  ~ScopedVariable() {
    previous ? setenv(name, previous->c_str(), 1) : unsetenv(name);
  }

private:
  const char *name;
  std::optional<std::string> previous;
};

/// Every test also checks that nothing is printed.
class CompilerCAPI : public Test {
  void SetUp() override {
    internal::CaptureStdout();
    internal::CaptureStderr();
  }
  void TearDown() override {
    std::string printed = internal::GetCapturedStdout();
    EXPECT_EQ(printed + internal::GetCapturedStderr(), "");
  }
};

TEST_F(CompilerCAPI, GivesABundleThatRuns) {
  Compiled compiled = compile(makeOptions({"cpu"}));
  ASSERT_THAT(compiled.diagnostics, IsEmpty());
  mlac_bundle *bundle = nullptr;
  const mlac_callable *attend = nullptr;
  ASSERT_EQ(mlac_bundle_open_memory(compiled.bytes.data(),
                                    compiled.bytes.size(), &bundle),
            MLAC_OK);
  ASSERT_EQ(mlac_load(bundle, "attend", {MLAC_HOST}, nullptr, &attend),
            MLAC_OK);

  alignas(16) uint16_t zeros[5][64] = {};
  auto rows = [&](int64_t count) {
    return mlac_value{.type = MLAC_F16,
                      .rank = 3,
                      .data = zeros,
                      .shape = {count, 1, 64},
                      .strides = {64, 64, 1}};
  };
  mlac_value arguments[] = {
      rows(1), rows(5), {.type = MLAC_F32, .rank = MLAC_SCALAR, .f32 = 1}};
  mlac_value result;
  size_t size = 0;
  ASSERT_EQ(mlac_infer(attend, arguments, 3, &result, 1, &size), MLAC_OK);
  std::vector<char> workspace(size);
  float lse = 0;
  result.data = &lse;
  ASSERT_EQ(mlac_launch(attend, arguments, 3, &result, 1, workspace.data(),
                        size, nullptr),
            MLAC_OK);
  EXPECT_NEAR(lse, std::log(5.0), 1e-5);
  mlac_bundle_close(bundle);
}

TEST_F(CompilerCAPI, ListsTargets) {
  std::vector<std::string> names;
  while (const char *name = mlac_target_name(names.size()))
    names.emplace_back(name);
  EXPECT_THAT(names, IsSupersetOf({"cpu", "sm_90a", "gfx950"}));
}

TEST_F(CompilerCAPI, FlagsChooseTheCode) {
  EXPECT_THAT(
      listCode(compile(makeOptions({"sm_80", "gfx942"}, MLAC_COMPILE_PTX))),
      UnorderedElementsAre("sm_80 ptx", "gfx942 hsaco"));
  EXPECT_THAT(listCode(compile(makeOptions({"sm_80"}, MLAC_COMPILE_SIMULATE))),
              ElementsAre("sm_80 simulated"));
}

TEST_F(CompilerCAPI, BatchInvarianceNeedsNoKernelToMerge) {
  auto countKernels = [](uint32_t flags) {
    Options options = makeOptions({"sm_80"}, flags);
    mlac_options_set_form(options.get(), "ptx");
    std::istringstream text(compile(options).bytes);
    return std::count(std::istream_iterator<std::string>(text), {}, ".entry");
  };
  EXPECT_THAT(countKernels(MLAC_COMPILE_BATCH_INVARIANT),
              AllOf(Gt(0), Lt(countKernels(0))));
}

TEST_F(CompilerCAPI, ReportsPlacesAndNotes) {
  EXPECT_THAT(compile(makeOptions({"cpu"}),
                      "func.func private @f()\n  func.func private @f()")
                  .diagnostics,
              ElementsAre("error in.mlir:2:3 redefinition of symbol named 'f'",
                          StartsWith("note in.mlir:1:1 see existing")));
}

TEST_F(CompilerCAPI, RefusesBadSources) {
  Options options = makeOptions({"cpu"});
  EXPECT_THAT(compile(options, {}), failsWith("there is no function"));
  EXPECT_THAT(compile(options, std::string(100000, '[')),
              failsWith("'in.mlir' nests brackets"));
  // What follows `size` bytes is not read, whether or not it is a zero.
  for (size_t size = 0; size < kProgram.size(); size += 7)
    EXPECT_THAT(compile(options, kProgram.substr(0, size)), failsWith(""))
        << size;
}

TEST_F(CompilerCAPI, TakesALoweredSourceForItsOwnTarget) {
  constexpr std::string_view kLowered = R"(
    func.func @idle() {
      %one = arith.constant 1 : index
      mla_tile.launch @kernels::@nothing blocks(%one) ()
      return
    }
    module @kernels attributes {mla_tile.target = "gfx942"} {
      mla_tile.kernel @nothing() {
        mla_tile.yield
      }
    })";
  EXPECT_THAT(listCode(compile(makeOptions({}), kLowered)),
              testing::ElementsAre("gfx942 hsaco"));
  EXPECT_THAT(compile(makeOptions({"cpu"}), kLowered),
              failsWith("is lowered for 'gfx942'"));
}

TEST_F(CompilerCAPI, RefusesBadOptions) {
  EXPECT_THAT(compile(makeOptions({})), failsWith("no target was given"));
  EXPECT_THAT(compile(makeOptions({"sm_1"})),
              failsWith("unknown target 'sm_1'"));
  auto compileWith = [](auto *set, const char *value, uint32_t flags = 0) {
    Options options = makeOptions({"cpu"}, flags);
    EXPECT_EQ(set(options.get(), value), MLAC_COMPILE_OK);
    return compile(options);
  };
  EXPECT_THAT(compileWith(mlac_options_set_schedule, "absent"),
              failsWith("no preset named 'absent'"));
  EXPECT_THAT(compileWith(mlac_options_add_presets, "absent.mlir"),
              failsWith("cannot read 'absent.mlir'"));
  EXPECT_THAT(compileWith(mlac_options_set_form, "ptx"),
              failsWith("cannot be written as ptx"));
  EXPECT_THAT(compileWith(mlac_options_set_form, "llvm", MLAC_COMPILE_PTX),
              failsWith("need the form \"bundle\""));
}

TEST_F(CompilerCAPI, RefusesNullsAndUnknownFlags) {
  Options options = makeOptions({"cpu"});
  for (auto *set : {mlac_options_add_target, mlac_options_set_schedule,
                    mlac_options_add_presets, mlac_options_set_form}) {
    EXPECT_EQ(set(nullptr, "x"), MLAC_COMPILE_ERROR_ARGUMENT);
    EXPECT_EQ(set(options.get(), nullptr), MLAC_COMPILE_ERROR_ARGUMENT);
  }
  EXPECT_EQ(mlac_options_set_flags(options.get(), 1U << 31),
            MLAC_COMPILE_ERROR_ARGUMENT);

  Compiled compiled = compile(Options(nullptr, mlac_options_destroy));
  EXPECT_EQ(compiled.status, MLAC_COMPILE_ERROR_ARGUMENT);
  EXPECT_THAT(compiled.diagnostics, ElementsAre(HasSubstr("must not be null")));
  EXPECT_EQ(
      mlac_compile(options.get(), "in.mlir", "", 0, nullptr, nullptr, nullptr),
      MLAC_COMPILE_ERROR_ARGUMENT);
}

TEST_F(CompilerCAPI, NeedsNoHandler) {
  mlac_output *output = nullptr;
  EXPECT_EQ(mlac_compile(makeOptions({"cpu"}).get(), "in.mlir", "?", 1, nullptr,
                         nullptr, &output),
            MLAC_COMPILE_ERROR_FAILED);
}

TEST_F(CompilerCAPI, SurvivesMissingToolsAndFolders) {
  {
    ScopedVariable ptxas("MLAC_PTXAS", "absent-ptxas");
    EXPECT_THAT(compile(makeOptions({"sm_80"})), failsWith("cannot run ptxas"));
  }
  ScopedVariable folder("TMPDIR", "absent-folder");
  EXPECT_THAT(compile(makeOptions({"cpu"})),
              failsWith("cannot create a temporary directory"));
}

TEST_F(CompilerCAPI, SurvivesFilesThatCannotBeWritten) {
  rlimit usual;
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  auto *handler = signal(SIGXFSZ, SIG_IGN);
  for (const char *target : {"cpu", "gfx942"}) {
    rlimit small = {1024, usual.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
    Compiled compiled = compile(makeOptions({target}));
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_THAT(compiled, failsWith("File too large"));
  }
  signal(SIGXFSZ, handler);
  EXPECT_THAT(listCode(compile(makeOptions({"cpu"}))), ElementsAre("cpu host"));
}

TEST_F(CompilerCAPI, LeavesNoSignalHandlerAndNoFile) {
  std::string folder = TempDir() + "mlac-XXXXXX";
  ScopedVariable variable("TMPDIR", mkdtemp(folder.data()));
  auto getHandlers = [] {
    std::vector<void (*)(int)> handlers;
    for (int number = 1; number < 32; ++number) {
      struct sigaction action = {};
      sigaction(number, nullptr, &action);
      handlers.push_back(action.sa_handler);
    }
    return handlers;
  };
  auto before = getHandlers();
  EXPECT_EQ(compile(makeOptions({"cpu", "gfx942"})).status, MLAC_COMPILE_OK);
  EXPECT_EQ(getHandlers(), before);
  EXPECT_EQ(rmdir(folder.c_str()), 0);
}

TEST_F(CompilerCAPI, ThreadsGetTheBytesAndErrorsOfALoneCompile) {
  std::vector<Options> options;
  for (const char *target : {"cpu", "sm_80", "gfx942", "absent"})
    options.push_back(makeOptions({target}, MLAC_COMPILE_PTX));

  // All start together, before any back end has been used.
  size_t count = 2 * options.size();
  std::latch start(count);
  std::vector<std::future<Compiled>> threads;
  for (size_t index = 0; index < count; ++index)
    threads.push_back(std::async(std::launch::async, [&, index] {
      start.arrive_and_wait();
      return compile(options[index / 2]);
    }));
  for (std::future<Compiled> &thread : threads)
    thread.wait();

  for (size_t index = 0; index < options.size(); ++index) {
    Compiled alone = compile(options[index]);
    EXPECT_EQ(alone.bytes.empty(), index + 1 == options.size());
    for (size_t copy : {0, 1}) {
      Compiled together = threads[2 * index + copy].get();
      EXPECT_TRUE(together.bytes == alone.bytes) << index;
      EXPECT_EQ(together.diagnostics, alone.diagnostics);
    }
  }
}

} // namespace
