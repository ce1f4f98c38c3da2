// Counts what the emulated kernels do, for the cost model in benchmarks/gpu. The compiler makes the
// kernels call the meter at each step, which is a basic block, and at each load and store.
#ifndef TF_ROI_CC_TESTING_METER_H_
#define TF_ROI_CC_TESTING_METER_H_

#include <cstdint>

namespace tf_roi::meter {

// Of the thread that is running. The emulator reads and resets it.
extern int64_t steps;

// Of the GPU that is modelled.
extern int multiprocessors;

void StartLaunch();
// A warp has reached a barrier or its end, after this many steps.
void EndWarp(int64_t warp_steps);
void PassBarrier();
void Fence();
void EndBlock();
void EndLaunch();

// For a launch that only fills memory.
void Fill(const void* data, int64_t bytes);

}  // namespace tf_roi::meter

#endif  // TF_ROI_CC_TESTING_METER_H_
