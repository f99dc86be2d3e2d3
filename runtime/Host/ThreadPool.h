// The process's threads for host kernels.

#ifndef MLAC_RUNTIME_HOST_THREADPOOL_H
#define MLAC_RUNTIME_HOST_THREADPOOL_H

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace mlac::runtime {

using HostKernel = void (*)(void **parameters, int32_t block, int32_t blocks);

class ThreadPool {
public:
  /// Starts MLAC_CPU_THREADS threads, or else one for each processor that the
  /// process may use.
  static ThreadPool &get();

  int getSize() const { return size; }

  /// Runs every block and waits. Concurrent callers are served in order. The
  /// caller runs none itself, since its stack may be too small for a kernel.
  void run(HostKernel kernel, void **parameters, int32_t blocks);

private:
  struct Job;

  /// What a forked child must not inherit: it has none of the threads, and
  /// their jobs and locks would stay taken for ever.
  struct State {
    std::mutex mutex;
    std::condition_variable jobAdded;
    /// The jobs that have blocks left to start, oldest first.
    Job *queue = nullptr;
    int threads = 0;
  };

  ThreadPool();
  void startThreads();
  [[noreturn]] void work();

  int size;
  State state;
};

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_HOST_THREADPOOL_H
