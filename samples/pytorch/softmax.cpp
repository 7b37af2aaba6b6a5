// A Weft function behind a C interface of DLPack tensors, which softmax.py calls through ctypes.
#include <exception>
#include <string>

#include <weft/dlpack.hpp>
#include <weft/run_options.hpp>
#include <weft/weft.hpp>

using namespace weft;

namespace {

Acc<Matrix<float>> softmax(const Acc<Matrix<float>>& x) {
  const auto greatest = maximum(x);
  const auto raised = imap([&](auto i, auto /*j*/, auto v) { return exp(v - greatest(i)); }, x);
  const auto totals = sum(raised);
  return imap([&](auto i, auto /*j*/, auto v) { return v / totals(i); }, raised);
}

Backend backend_for(std::optional<int> device) {
  return device ? backend("ptx", {.device = *device}) : backend("cpu");
}

/// No exception may cross a C interface. The message lasts until the thread's next call.
template <class Work>
const char* error_of(const Work& work) {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

} // namespace

/// Each returns null, or else what went wrong. `stream` matters only for tensors on a GPU.
extern "C" {

const char* weft_softmax(const DLTensor* input, CUstream_st* stream, DLManagedTensor** output) {
  return error_of([&] {
    const auto x = view_of<const float, 2>(*input);
    const Backend device = backend_for(x.device).with({.stream = stream});
    *output = to_dlpack(device, run(device, softmax(use(x))));
  });
}

const char* weft_softmax_into(const DLTensor* input, CUstream_st* stream, const DLTensor* output) {
  return error_of([&] {
    const auto x = view_of<const float, 2>(*input);
    run_into(backend_for(x.device).with({.stream = stream}), view_of<float, 2>(*output),
             softmax(use(x)));
  });
}

/// The totals of the back end that serves this tensor.
const char* weft_bytes(const DLTensor* tensor, std::int64_t* transferred, std::int64_t* in_use) {
  return error_of([&] {
    const Stats totals = backend_for(view_of<const float, 2>(*tensor).device).stats();
    *transferred = totals.bytes_to_device + totals.bytes_to_host;
    *in_use = totals.bytes_in_use;
  });
}
}
