#include "runtime/Simulator/Simulator.h"

#include "runtime/Simulator/Cluster.h"
#include "runtime/Simulator/GlobalHistory.h"

#include <atomic>
#include <cfenv>
#include <dlfcn.h>
#include <mutex>
#include <regex>
#include <thread>

namespace mlac::sim {
namespace {

constexpr int kMaxThreads = 1024;
constexpr unsigned kMaxClusterSize = 8;

/// Stack for the models that a kernel calls.
constexpr std::size_t kModelStackBytes = std::size_t{256} << 10;

/// The most shared memory that each chip gives a block, in KiB.
constexpr std::pair<std::string_view, int> kSharedLimits[] = {
    {"sm_80", 163},   {"sm_86", 99},   {"sm_89", 99},  {"sm_90a", 227},
    {"sm_100a", 227}, {"sm_120a", 99}, {"gfx942", 64}, {"gfx950", 160}};

const Image &findImage(void *library, const Launch &launch) {
  std::string symbol = concat(kImagePrefix, launch.kernel);
  const auto *image =
      static_cast<const Image *>(dlsym(library, symbol.c_str()));
  if (!image)
    throw Fault(concat("the code object has no kernel '", launch.kernel,
                       "' for this version of the simulator"));
  return *image;
}

bool isFromSm90(const Image &image) {
  return std::regex_match(image.chip, std::regex(nvidia::kFromSm90));
}

void checkShape(const Grid &grid) {
  const Launch &launch = grid.launch;
  const Image &image = grid.image;
  auto refuse = [&](const auto &...parts) {
    throw Fault(concat("cannot launch '", launch.kernel, "' with ", parts...));
  };
  if (launch.blocks < 0 || launch.blocks > INT32_MAX)
    refuse(launch.blocks, " blocks");
  if (launch.threads < 1 || launch.threads > kMaxThreads)
    refuse(launch.threads, " threads: a block has 1 to ", kMaxThreads);
  if (std::string_view(image.chip).starts_with("gfx") &&
      launch.blocks * launch.threads > UINT32_MAX)
    refuse(launch.blocks, " blocks of ", launch.threads,
           " threads: HIP allows ", UINT32_MAX, " threads in all");
  if (image.requiredThreads &&
      image.requiredThreads != static_cast<unsigned>(launch.threads))
    refuse(launch.threads, " threads: it requires ", image.requiredThreads);
  if (launch.sharedBytes < 0)
    refuse(launch.sharedBytes, " bytes of shared memory");
  for (auto [chip, limit] : kSharedLimits)
    if (chip == image.chip && launch.sharedBytes > limit * 1024)
      refuse(launch.sharedBytes, " bytes of shared memory: ", chip, " allows ",
             limit * 1024);

  unsigned size = image.clusterSize;
  if (size < 1 || size > kMaxClusterSize)
    refuse("its clusters: one has 1 to ", kMaxClusterSize, " blocks, along x");
  if (size > 1 && *image.chip && !isFromSm90(image))
    refuse("clusters: ", image.chip, " has none");
  if (launch.blocks % size)
    refuse(launch.blocks, " blocks: its clusters have ", size);
  if (size * grid.countBlockAgents() > kMaxClusterWarps)
    refuse(size, " blocks of ", launch.threads,
           " threads in a cluster: the simulator allows ",
           kMaxClusterWarps / kWarpsPerGroup, " warpgroups");
}

/// Hands out clusters in order and keeps the failure of the lowest, which makes
/// the report independent of how host threads interleave.
class ClusterQueue {
public:
  explicit ClusterQueue(const Grid &grid)
      : grid(grid), clusters(grid.launch.blocks / grid.image.clusterSize),
        size(grid.launch.sample > 1 ? std::min(grid.launch.sample, clusters)
                                    : clusters),
        end(size) {}

  std::int64_t getSize() const { return size; }

  void work() {
    // The caller may flush subnormals, which the chip keeps.
    std::fesetenv(FE_DFL_ENV);
    std::int64_t index = next++;
    try {
      unsigned blocks = grid.image.clusterSize;
      Stacks stacks(std::size_t{blocks} * grid.launch.threads,
                    grid.image.stackBytes + kModelStackBytes);
      std::vector shared(
          blocks, SharedMemory(grid.launch.sharedBytes,
                               blocks > 1 ? grid.countBlockAgents() : 0));
      for (; index < end; index = next++)
        Cluster(grid, getCluster(index), stacks, shared).run();
    } catch (...) {
      std::scoped_lock lock(mutex);
      if (index < end) {
        end = index;
        failure = std::current_exception();
        grid.failedBlock = getCluster(index) * grid.image.clusterSize;
      }
    }
  }

  void rethrowFailure() const {
    if (failure)
      std::rethrow_exception(failure);
  }

private:
  std::int64_t getCluster(std::int64_t index) const {
    return size > 1 ? index * (clusters - 1) / (size - 1) : index;
  }

  const Grid &grid;
  /// Those of the launch, and those that run.
  const std::int64_t clusters, size;
  std::atomic<std::int64_t> next = 0;
  std::atomic<std::int64_t> end;
  std::mutex mutex;
  std::exception_ptr failure;
};

} // namespace

void run(void *library, const Launch &launch) {
  const Image &image = findImage(library, launch);
  GlobalHistory history(hasReleaseFence(image));
  Grid grid{launch, image, decodeSites(image),
            launch.overlaps && isFromSm90(image), history};
  checkShape(grid);

  ClusterQueue queue(grid);
  std::vector<std::jthread> workers;
  std::int64_t count = std::min<std::int64_t>(
      queue.getSize(), std::max(1U, std::thread::hardware_concurrency()));
  for (std::int64_t worker = 0; worker < count; ++worker)
    workers.emplace_back([&] { queue.work(); });
  workers.clear();
  queue.rethrowFailure();
}

} // namespace mlac::sim
