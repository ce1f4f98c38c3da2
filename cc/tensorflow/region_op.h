// What the definitions of the region ops share.
#ifndef TF_ROI_CC_TENSORFLOW_REGION_OP_H_
#define TF_ROI_CC_TENSORFLOW_REGION_OP_H_

// The inputs that follow the maps, and the attributes. An optional input is a list of at most one
// tensor, so that leaving it out costs nothing. Saved models pin all of this.
#define TF_ROI_REGION_ARGUMENTS                    \
  Input("boxes: Tboxes")                           \
      .Input("box_indices: Tindices")              \
      .Input("boxes_per_image: Tcounts")           \
      .Input("levels: Tlevels")                    \
      .Input("winners: num_winners * int64")       \
      .Attr("T: {half, bfloat16, float, double}")  \
      .Attr("Tboxes: {float, double}")             \
      .Attr("Tindices: list({int32, int64}) >= 0") \
      .Attr("Tcounts: list({int32, int64}) >= 0")  \
      .Attr("Tlevels: list({int32, int64}) >= 0")  \
      .Attr("num_levels: int >= 1")                \
      .Attr("num_winners: int >= 0")               \
      .Attr("output_size: list(int)")              \
      .Attr("box_format: string")                  \
      .Attr("scales: list(string)")                \
      .Attr("min_areas: list(string)")             \
      .Attr("channels_first: bool")

#endif  // TF_ROI_CC_TENSORFLOW_REGION_OP_H_
