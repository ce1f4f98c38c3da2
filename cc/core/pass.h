// The directions in which an operator runs, between maps and the crops or values taken from them.
#ifndef TF_ROI_CC_CORE_PASS_H_
#define TF_ROI_CC_CORE_PASS_H_

namespace tf_roi {

enum class Pass {
  kForward,    // Writes the crops. Given winners, it reads what they name and compares nothing.
  kWinners,    // Writes the winners, and the crops too unless they are null.
  kBackward,   // Writes the maps. A maximum needs the winners.
  kPositions,  // Reads the maps and the crops' gradient, and writes that of the boxes or points.
};

}  // namespace tf_roi

#endif  // TF_ROI_CC_CORE_PASS_H_
