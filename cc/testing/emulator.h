// Runs CUDA kernels on the CPU, with a fibre for each thread of a block. Blocks run one at a time.
//
// ThreadSanitizer is told only of the order that barriers give, so it finds races within a block.
// It cannot find races between blocks.
#ifndef TF_ROI_CC_TESTING_EMULATOR_H_
#define TF_ROI_CC_TESTING_EMULATOR_H_

#include <functional>

namespace tf_roi::emulator {

struct Index {
  unsigned x;
};

// Of the thread that is running.
extern Index thread_index, block_index, block_size, grid_size;

// Does `work` at once. Under the driver double, that logs the stream and opens device memory.
void OnStream(const void* stream, const std::function<void()>& work);

void RunGrid(const void* stream, unsigned blocks, unsigned threads,
             const std::function<void()>& kernel);

// Both end the process unless every thread of the block, or of the warp, makes the same call. The
// environment variable TF_ROI_SKIP_BARRIER, set to "file:line", removes one barrier.
void Barrier(const char* place);
unsigned Ballot(bool vote);

}  // namespace tf_roi::emulator

#endif  // TF_ROI_CC_TESTING_EMULATOR_H_
