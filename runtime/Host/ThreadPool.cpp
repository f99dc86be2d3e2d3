#include "runtime/Host/ThreadPool.h"

#include "runtime/Host/Environment.h"

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <memory>
#include <pthread.h>
#include <sched.h>
#include <system_error>
#include <thread>

using namespace mlac::runtime;

/// Kernels keep their tiles on the stack.
static constexpr size_t kStackSize = size_t{8} << 20;

/// Lives on its caller's stack, so that queueing it allocates nothing.
struct ThreadPool::Job {
  HostKernel kernel;
  void **parameters;
  int32_t blocks;
  int32_t started = 0;
  int32_t finished = 0;
  std::condition_variable done;
  Job *next = nullptr;
};

static int countProcessors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
    return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

ThreadPool &ThreadPool::get() {
  // Never destroyed: its threads wait on it until the process ends.
  static ThreadPool *const pool = [] {
    auto *created = new ThreadPool;
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&pool->state); });
    return created;
  }();
  std::scoped_lock lock(pool->state.mutex);
  pool->startThreads();
  return *pool;
}

ThreadPool::ThreadPool()
    : size(readProcessorCount("MLAC_CPU_THREADS").value_or(countProcessors())) {
}

/// Needs the lock. Starts whichever threads are missing.
void ThreadPool::startThreads() {
  if (state.threads == size)
    return;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackSize);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  // The threads inherit this mask, which leaves signals to the application.
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);

  int error = 0;
  while (error == 0 && state.threads < size) {
    pthread_t thread;
    error = pthread_create(
        &thread, &attributes,
        [](void *pool) -> void * { static_cast<ThreadPool *>(pool)->work(); },
        this);
    state.threads += error == 0 ? 1 : 0;
  }

  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0)
    fail(MLAC_ERROR_SYSTEM,
         "cannot start a thread: ", std::generic_category().message(error));
}

void ThreadPool::work() {
  pthread_setname_np(pthread_self(), "mlac");
  // Results must not depend on the rounding mode of whoever started the pool.
  std::fesetenv(FE_DFL_ENV);

  std::unique_lock lock(state.mutex);
  while (true) {
    state.jobAdded.wait(lock, [&] { return state.queue != nullptr; });
    Job &job = *state.queue;
    int32_t block = job.started++;
    if (job.started == job.blocks)
      state.queue = job.next;

    lock.unlock();
    job.kernel(job.parameters, block, job.blocks);
    lock.lock();

    // Under the lock, or the caller could destroy the job first.
    if (++job.finished == job.blocks)
      job.done.notify_one();
  }
}

void ThreadPool::run(HostKernel kernel, void **parameters, int32_t blocks) {
  Job job{kernel, parameters, blocks};
  std::unique_lock lock(state.mutex);
  startThreads();

  Job **last = &state.queue;
  while (*last)
    last = &(*last)->next;
  *last = &job;
  state.jobAdded.notify_all();
  job.done.wait(lock, [&] { return job.finished == blocks; });
}
