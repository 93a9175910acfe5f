// ranks: 2
// area: sim
// flags: --mca sim_cluster hosts=8 --mca sim_cfg smpi/simulate-computation:no
#include <mpi.h>

#include <chrono>
#include <condition_variable>
#include <thread>

#include "check.h"

using namespace std::chrono;

int main() {
    start(2);
    auto began = steady_clock::now();
    std::this_thread::sleep_for(hours(1));
    CHECK(steady_clock::now() - began == hours(1) + nanoseconds(10));
    std::this_thread::sleep_until(system_clock::now() + hours(1));

    std::mutex mutex;
    std::unique_lock<std::mutex> lock(mutex);
    std::condition_variable never;
    CHECK(!never.wait_for(lock, milliseconds(20), [] { return false; }));
    CHECK(duration_cast<milliseconds>(steady_clock::now() - began) == hours(2) + milliseconds(20));
    return finish();
}
