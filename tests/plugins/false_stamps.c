// No plugin, but a library to preload into a worker, where it makes the OpenCL driver's times
// false. FALSE_STAMPS is "early" (a command ends when it is enqueued), "absent", or "fast" (the
// clock runs 40 times too fast). It holds for markers, and with FALSE_STAMPS_OF_ALL for every
// command.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void* from_loader(const char* name) {
  return dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
}

__attribute__((visibility("default"))) cl_int
clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name, size_t param_value_size,
                        void* param_value, size_t* param_value_size_ret) {
  __typeof__(clGetEventInfo)* get_info;
  __typeof__(clGetEventProfilingInfo)* get_time;
  *(void**)&get_info = from_loader("clGetEventInfo");
  *(void**)&get_time = from_loader("clGetEventProfilingInfo");
  cl_command_type type = 0;
  get_info(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
  const char* fault = getenv("FALSE_STAMPS");
  if (fault == NULL || (type != CL_COMMAND_MARKER && !getenv("FALSE_STAMPS_OF_ALL"))) fault = "";

  if (strcmp(fault, "absent") == 0) return CL_PROFILING_INFO_NOT_AVAILABLE;
  if (strcmp(fault, "early") == 0) param_name = CL_PROFILING_COMMAND_QUEUED;
  const cl_int status =
      get_time(event, param_name, param_value_size, param_value, param_value_size_ret);
  if (strcmp(fault, "fast") == 0) *(cl_ulong*)param_value *= 40;
  return status;
}
