// The worker as a library, for an interpreter to load.

#include "device/python_calls.hpp"
#include "worker/serve.hpp"

extern "C" __attribute__((visibility("default"))) void ksweep_serve(bool is_on_gpu,
                                                                    ksweep::PythonAnswerer answer) {
  ksweep::set_python_answerer(answer);
  ksweep::serve(is_on_gpu ? ksweep::DeviceKind::cuda : ksweep::DeviceKind::host, std::nullopt);
}
