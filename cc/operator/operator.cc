#include "cc/operator/operator.h"

#include <algorithm>

namespace tf_roi {
namespace {

std::vector<const OperatorEntry*>& Entries() {
  static std::vector<const OperatorEntry*> entries;
  return entries;
}

auto FirstFrom(std::string_view name) {
  return std::find_if(Entries().begin(), Entries().end(),
                      [name](const OperatorEntry* entry) { return entry->name >= name; });
}

}  // namespace

OperatorEntry::OperatorEntry(const char* op_name, std::unique_ptr<Operator> (*maker)())
    : name(op_name), make(maker) {
  Entries().insert(FirstFrom(name), this);
}

const std::vector<const OperatorEntry*>& AllOperators() { return Entries(); }

Status MakeOperator(std::string_view name, const Attributes& attributes,
                    std::unique_ptr<Operator>* op) {
  const auto entry = FirstFrom(name);
  if (entry == Entries().end() || (*entry)->name != name) {
    return BadSignature("there is no op named ", name);
  }
  *op = (*entry)->make();
  return (*op)->Configure(attributes);
}

Status RunByName(std::string_view name, const Attributes& attributes, const Call& call,
                 const std::vector<Shape>& output_shapes, Backend backend) {
  std::unique_ptr<Operator> op;
  std::vector<Shape> inferred;
  TF_ROI_RETURN_IF_ERROR(MakeOperator(name, attributes, &op));
  TF_ROI_RETURN_IF_ERROR(op->Infer(call.shapes, &inferred));
  if (inferred != output_shapes) return BadSignature(name, " has outputs of the wrong shapes");
  return op->Run(call, backend);
}

}  // namespace tf_roi
