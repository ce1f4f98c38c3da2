/* Only the C entry points leave the library. A second copy of it, or of the CUDA runtime, can then
   share the process. */
{
  global:
    TfRoi*;
  local:
    *;
};
