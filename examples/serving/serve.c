// Runs a SavedModel that holds tf_roi's ops, with no Python: serve MODEL [OP_LIBRARY...]
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

static void Check(const TF_Status* status) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

// `saved_model_cli show --dir MODEL --all` lists a signature's tensors.
static TF_Output Find(TF_Graph* graph, const char* name) {
  TF_Operation* operation = TF_GraphOperationByName(graph, name);
  if (operation) return (TF_Output){operation, 0};
  fprintf(stderr, "the model has no operation named %s\n", name);
  exit(1);
}

static TF_Tensor* FloatTensor(const int64_t* dims, int rank, const float* values, size_t bytes) {
  TF_Tensor* tensor = TF_AllocateTensor(TF_FLOAT, dims, rank, bytes);
  memcpy(TF_TensorData(tensor), values, bytes);
  return tensor;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s MODEL [OP_LIBRARY...]\n", argv[0]);
    return 2;
  }
  TF_Status* status = TF_NewStatus();
  // Before the model, or TensorFlow does not know its ops.
  for (int i = 2; i < argc; ++i) {
    TF_Library* library = TF_LoadLibrary(argv[i], status);
    Check(status);
    TF_DeleteLibraryHandle(library);  // The ops stay.
  }
  TF_Graph* graph = TF_NewGraph();
  TF_SessionOptions* options = TF_NewSessionOptions();
  const char* tag = "serve";
  TF_Session* model =
      TF_LoadSessionFromSavedModel(options, NULL, argv[1], &tag, 1, graph, NULL, status);
  Check(status);

  float ramp[16];
  for (int i = 0; i < 16; ++i) ramp[i] = i;
  const float box[] = {1, 1, 3, 3};
  const TF_Output inputs[] = {Find(graph, "serving_default_features"),
                              Find(graph, "serving_default_boxes")};
  const TF_Output output = Find(graph, "PartitionedCall_1");
  TF_Tensor* given[] = {FloatTensor((int64_t[]){1, 4, 4, 1}, 4, ramp, sizeof(ramp)),
                        FloatTensor((int64_t[]){1, 1, 4}, 3, box, sizeof(box))};
  TF_Tensor* crops = NULL;
  TF_SessionRun(model, NULL, inputs, given, 2, &output, &crops, 1, NULL, 0, NULL, status);
  Check(status);
  const float* values = TF_TensorData(crops);
  printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);

  TF_DeleteTensor(crops);
  TF_DeleteTensor(given[0]);
  TF_DeleteTensor(given[1]);
  TF_DeleteSession(model, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  return 0;
}
