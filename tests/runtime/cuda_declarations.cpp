// Ingot declares the interfaces of the driver, NVRTC, cuBLAS and cuDNN itself. Where their headers
// are installed, this file compiles only if the two agree.
#if __has_include(<cudaTypedefs.h>) && __has_include(<nvrtc.h>)

#include <cuda.h>
#include <cudaTypedefs.h>
#include <nvrtc.h>

#if __has_include(<cublasLt.h>)
#include <cublasLt.h>
#endif

#if __has_include(<cudnn_graph.h>)
#include <cudnn_graph.h>
#endif

#include <cstddef>
#include <type_traits>

#include "routines/cudnn/library.hpp"
#include "routines/matmul/cublas_library.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/nvrtc_library.hpp"
#include "support/same_abi.hpp"

namespace ingot::runtime::cuda {
namespace {

using routines::Cublas, routines::Cudnn;
using test::alike, test::same, test::same_abi;

static_assert(!alike<int*, size_t*>() && !alike<StreamHandle, StreamHandle*>());

// Each typedef is the latest of its function up to api_version.
static_assert(same_abi(Driver{}.init, PFN_cuInit_v2000{}));
static_assert(same_abi(Driver{}.driver_get_version, PFN_cuDriverGetVersion_v2020{}));
static_assert(same_abi(Driver{}.get_error_string, PFN_cuGetErrorString_v6000{}));
static_assert(same_abi(Driver{}.device_get_count, PFN_cuDeviceGetCount_v2000{}));
static_assert(same_abi(Driver{}.device_get, PFN_cuDeviceGet_v2000{}));
static_assert(same_abi(Driver{}.device_get_name, PFN_cuDeviceGetName_v2000{}));
static_assert(same_abi(Driver{}.device_get_attribute, PFN_cuDeviceGetAttribute_v2000{}));
static_assert(same_abi(Driver{}.device_primary_ctx_retain, PFN_cuDevicePrimaryCtxRetain_v7000{}));
static_assert(same_abi(Driver{}.ctx_get_current, PFN_cuCtxGetCurrent_v4000{}));
static_assert(same_abi(Driver{}.ctx_set_current, PFN_cuCtxSetCurrent_v4000{}));
static_assert(same_abi(Driver{}.stream_create, PFN_cuStreamCreate_v2000{}));
static_assert(same_abi(Driver{}.stream_synchronize, PFN_cuStreamSynchronize_v2000{}));
static_assert(same_abi(Driver{}.stream_query, PFN_cuStreamQuery_v2000{}));
static_assert(same_abi(Driver{}.stream_wait_event, PFN_cuStreamWaitEvent_v3020{}));
static_assert(same_abi(Driver{}.event_destroy, PFN_cuEventDestroy_v4000{}));
static_assert(same_abi(Driver{}.event_create, PFN_cuEventCreate_v2000{}));
static_assert(same_abi(Driver{}.event_record, PFN_cuEventRecord_v2000{}));
static_assert(same_abi(Driver{}.event_query, PFN_cuEventQuery_v2000{}));
static_assert(same_abi(Driver{}.event_synchronize, PFN_cuEventSynchronize_v2000{}));
static_assert(same_abi(Driver{}.event_elapsed_time, PFN_cuEventElapsedTime_v2000{}));
static_assert(same_abi(Driver{}.mem_get_info, PFN_cuMemGetInfo_v3020{}));
static_assert(same_abi(Driver{}.mem_alloc, PFN_cuMemAlloc_v3020{}));
static_assert(same_abi(Driver{}.mem_free, PFN_cuMemFree_v3020{}));
static_assert(same_abi(Driver{}.mem_host_alloc, PFN_cuMemHostAlloc_v2020{}));
static_assert(same_abi(Driver{}.mem_free_host, PFN_cuMemFreeHost_v2000{}));
static_assert(same_abi(Driver{}.pointer_get_attributes, PFN_cuPointerGetAttributes_v7000{}));
static_assert(same_abi(Driver{}.mem_pool_create, PFN_cuMemPoolCreate_v11020{}));
static_assert(same_abi(Driver{}.mem_pool_set_attribute, PFN_cuMemPoolSetAttribute_v11020{}));
static_assert(same_abi(Driver{}.mem_pool_trim_to, PFN_cuMemPoolTrimTo_v11020{}));
static_assert(same_abi(Driver{}.mem_alloc_from_pool_async, PFN_cuMemAllocFromPoolAsync_v11020{}));
static_assert(same_abi(Driver{}.mem_free_async, PFN_cuMemFreeAsync_v11020{}));
static_assert(same_abi(Driver{}.memset_d8_async, PFN_cuMemsetD8Async_v3020{}));
static_assert(same_abi(Driver{}.memcpy_dtod_async, PFN_cuMemcpyDtoDAsync_v3020{}));
static_assert(same_abi(Driver{}.memcpy_htod_async, PFN_cuMemcpyHtoDAsync_v3020{}));
static_assert(same_abi(Driver{}.memcpy_dtoh_async, PFN_cuMemcpyDtoHAsync_v3020{}));
static_assert(same_abi(Driver{}.module_load_data, PFN_cuModuleLoadData_v2000{}));
static_assert(same_abi(Driver{}.module_get_function, PFN_cuModuleGetFunction_v2000{}));
static_assert(same_abi(Driver{}.module_unload, PFN_cuModuleUnload_v2000{}));
static_assert(same_abi(Driver{}.launch_kernel_ex, PFN_cuLaunchKernelEx_v11060{}));
static_assert(same_abi(Driver{}.graph_create, PFN_cuGraphCreate_v10000{}));
static_assert(same_abi(Driver{}.graph_add_kernel_node, PFN_cuGraphAddKernelNode_v12000{}));
#if CUDA_VERSION >= 12030
static_assert(same_abi(Driver{}.graph_add_dependencies, PFN_cuGraphAddDependencies_v12030{}));
static_assert(ProgrammaticEdge().from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC &&
              ProgrammaticEdge().type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC &&
              offsetof(ProgrammaticEdge, type) == offsetof(CUgraphEdgeData, type));
#endif
static_assert(same_abi(Driver{}.graph_instantiate, PFN_cuGraphInstantiateWithFlags_v11040{}));
static_assert(same_abi(Driver{}.graph_set_kernel_node,
                       PFN_cuGraphExecKernelNodeSetParams_v12000{}));
static_assert(same_abi(Driver{}.graph_launch, PFN_cuGraphLaunch_v10000{}));
static_assert(same_abi(Driver{}.graph_exec_destroy, PFN_cuGraphExecDestroy_v10000{}));
static_assert(same_abi(Driver{}.graph_destroy, PFN_cuGraphDestroy_v10000{}));

static_assert(same_abi(Nvrtc{}.version, nvrtcVersion));
static_assert(same_abi(Nvrtc{}.get_error_string, nvrtcGetErrorString));
static_assert(same_abi(Nvrtc{}.get_num_supported_archs, nvrtcGetNumSupportedArchs));
static_assert(same_abi(Nvrtc{}.get_supported_archs, nvrtcGetSupportedArchs));
static_assert(same_abi(Nvrtc{}.create_program, nvrtcCreateProgram));
static_assert(same_abi(Nvrtc{}.destroy_program, nvrtcDestroyProgram));
static_assert(same_abi(Nvrtc{}.compile_program, nvrtcCompileProgram));
static_assert(same_abi(Nvrtc{}.get_program_log_size, nvrtcGetProgramLogSize));
static_assert(same_abi(Nvrtc{}.get_program_log, nvrtcGetProgramLog));
static_assert(same_abi(Nvrtc{}.get_ptx_size, nvrtcGetPTXSize));
static_assert(same_abi(Nvrtc{}.get_ptx, nvrtcGetPTX));
static_assert(same_abi(Nvrtc{}.get_cubin_size, nvrtcGetCUBINSize));
static_assert(same_abi(Nvrtc{}.get_cubin, nvrtcGetCUBIN));

static_assert(same(Result::success, CUDA_SUCCESS) && same(0, NVRTC_SUCCESS));
static_assert(same(Result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(same(Result::invalid_image, CUDA_ERROR_INVALID_IMAGE));
static_assert(same(Result::invalid_context, CUDA_ERROR_INVALID_CONTEXT));
static_assert(same(Result::not_ready, CUDA_ERROR_NOT_READY));
static_assert(same(Result::launch_failed, CUDA_ERROR_LAUNCH_FAILED));
static_assert(same(DeviceAttribute::multiprocessor_count,
                   CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(same(DeviceAttribute::compute_capability_major,
                   CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(same(DeviceAttribute::compute_capability_minor,
                   CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(same(DeviceAttribute::memory_pools_supported,
                   CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED));
static_assert(same(PoolAttribute::release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
static_assert(same(LaunchAttributeId::programmatic_stream_serialization,
                   CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION));
static_assert(same(stream_default, CU_STREAM_DEFAULT));
static_assert(same(PointerAttribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
static_assert(same(PointerAttribute::is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED));
static_assert(same(PointerAttribute::device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
static_assert(same(MemoryType::host, CU_MEMORYTYPE_HOST));
static_assert(same(MemoryType::device, CU_MEMORYTYPE_DEVICE));
static_assert(same(Result::invalid_value, CUDA_ERROR_INVALID_VALUE));
static_assert(same(event_disable_timing, CU_EVENT_DISABLE_TIMING));
static_assert(same(host_alloc_portable, CU_MEMHOSTALLOC_PORTABLE));
static_assert(same(host_alloc_device_map, CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(same(allocation_type_pinned, CU_MEM_ALLOCATION_TYPE_PINNED));
static_assert(same(location_type_device, CU_MEM_LOCATION_TYPE_DEVICE));
static_assert(same(PoolProperties().handle_types, CU_MEM_HANDLE_TYPE_NONE));

static_assert(offsetof(KernelNodeParameters, parameters) ==
              offsetof(CUDA_KERNEL_NODE_PARAMS_v2, kernelParams));
static_assert(alike<LaunchAttribute, CUlaunchAttribute>());
static_assert(offsetof(LaunchAttribute, value) ==
              offsetof(CUlaunchAttribute, value.programmaticStreamSerializationAllowed));
static_assert(offsetof(LaunchConfig, grid) == offsetof(CUlaunchConfig, gridDimX));
static_assert(offsetof(LaunchConfig, block) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(LaunchConfig, dynamic_shared_bytes) ==
              offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(LaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(offsetof(PoolProperties, allocation_type) == offsetof(CUmemPoolProps, allocType));
static_assert(offsetof(PoolProperties, handle_types) == offsetof(CUmemPoolProps, handleTypes));
static_assert(offsetof(PoolProperties, location_type) == offsetof(CUmemPoolProps, location.type));
static_assert(offsetof(PoolProperties, location_id) == offsetof(CUmemPoolProps, location.id));

#if __has_include(<cublasLt.h>)

static_assert(same_abi(Cublas{}.lt_create, &cublasLtCreate));
static_assert(same_abi(Cublas{}.lt_get_status_string, &cublasLtGetStatusString));
static_assert(same_abi(Cublas{}.lt_matrix_layout_set_attribute, &cublasLtMatrixLayoutSetAttribute));
static_assert(alike<Cublas::Heuristic, cublasLtMatmulHeuristicResult_t>());
static_assert(offsetof(Cublas::Heuristic, workspace_bytes) ==
              offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));
static_assert(same_abi(Cublas{}.lt_matmul_desc_create, &cublasLtMatmulDescCreate));
static_assert(same_abi(Cublas{}.lt_matmul_desc_set_attribute, &cublasLtMatmulDescSetAttribute));
static_assert(same_abi(Cublas{}.lt_matmul_desc_destroy, &cublasLtMatmulDescDestroy));
static_assert(same_abi(Cublas{}.lt_matrix_layout_create, &cublasLtMatrixLayoutCreate));
static_assert(same_abi(Cublas{}.lt_matrix_layout_destroy, &cublasLtMatrixLayoutDestroy));
static_assert(same_abi(Cublas{}.lt_matmul_preference_create, &cublasLtMatmulPreferenceCreate));
static_assert(same_abi(Cublas{}.lt_matmul_preference_set_attribute,
                       &cublasLtMatmulPreferenceSetAttribute));
static_assert(same_abi(Cublas{}.lt_matmul_preference_destroy, &cublasLtMatmulPreferenceDestroy));
static_assert(same_abi(Cublas{}.lt_matmul_algo_get_heuristic, &cublasLtMatmulAlgoGetHeuristic));
static_assert(same_abi(Cublas{}.lt_matmul, &cublasLtMatmul));

static_assert(same(Cublas::Status::alloc_failed, CUBLAS_STATUS_ALLOC_FAILED));
static_assert(same(Cublas::Status::invalid_value, CUBLAS_STATUS_INVALID_VALUE));
static_assert(same(Cublas::Status::arch_mismatch, CUBLAS_STATUS_ARCH_MISMATCH));
static_assert(same(Cublas::Status::not_supported, CUBLAS_STATUS_NOT_SUPPORTED));
static_assert(same(Cublas::Operation::none, CUBLAS_OP_N));
static_assert(same(Cublas::Operation::transpose, CUBLAS_OP_T));
static_assert(same(Cublas::DataType::f16, CUDA_R_16F));
static_assert(same(Cublas::DataType::bf16, CUDA_R_16BF));
static_assert(same(Cublas::DataType::f32, CUDA_R_32F));
static_assert(same(Cublas::DataType::f64, CUDA_R_64F));
static_assert(same(Cublas::DataType::c64, CUDA_C_32F));
static_assert(same(Cublas::DataType::c128, CUDA_C_64F));
static_assert(same(Cublas::ComputeType::f32, CUBLAS_COMPUTE_32F));
static_assert(same(Cublas::ComputeType::f64, CUBLAS_COMPUTE_64F));
static_assert(same(Cublas::ComputeType::tf32, CUBLAS_COMPUTE_32F_FAST_TF32));
static_assert(same(Cublas::MatmulAttribute::transpose_a, CUBLASLT_MATMUL_DESC_TRANSA));
static_assert(same(Cublas::MatmulAttribute::transpose_b, CUBLASLT_MATMUL_DESC_TRANSB));
static_assert(same(Cublas::MatmulAttribute::epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE));
static_assert(same(Cublas::MatmulAttribute::bias, CUBLASLT_MATMUL_DESC_BIAS_POINTER));
static_assert(same(Cublas::PreferenceAttribute::workspace_bytes,
                   CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES));
static_assert(same(Cublas::PreferenceAttribute::reduction_schemes,
                   CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK));
static_assert(same(Cublas::PreferenceAttribute::alignment_a,
                   CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES));
static_assert(same(Cublas::PreferenceAttribute::alignment_b,
                   CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES));
static_assert(same(Cublas::PreferenceAttribute::alignment_c,
                   CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES));
static_assert(same(Cublas::PreferenceAttribute::alignment_d,
                   CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES));
static_assert(same(Cublas::LayoutAttribute::batch_count, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT));
static_assert(same(Cublas::LayoutAttribute::batch_stride,
                   CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET));
static_assert(same(Cublas::epilogue_relu, CUBLASLT_EPILOGUE_RELU));
static_assert(same(Cublas::epilogue_bias, CUBLASLT_EPILOGUE_BIAS));
static_assert(same(Cublas::reduce_in_compute_type, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));

#endif

#if __has_include(<cudnn_graph.h>)

static_assert(same_abi(Cudnn{}.get_cudart_version, &cudnnGetCudartVersion));
static_assert(same_abi(Cudnn{}.get_version, &cudnnGetVersion));
static_assert(same_abi(Cudnn{}.get_error_string, &cudnnGetErrorString));
static_assert(same_abi(Cudnn{}.create, &cudnnCreate));
static_assert(same_abi(Cudnn{}.destroy, &cudnnDestroy));
static_assert(same_abi(Cudnn{}.set_stream, &cudnnSetStream));
static_assert(same_abi(Cudnn{}.backend_create_descriptor, &cudnnBackendCreateDescriptor));
static_assert(same_abi(Cudnn{}.backend_destroy_descriptor, &cudnnBackendDestroyDescriptor));
static_assert(same_abi(Cudnn{}.backend_set_attribute, &cudnnBackendSetAttribute));
static_assert(same_abi(Cudnn{}.backend_get_attribute, &cudnnBackendGetAttribute));
static_assert(same_abi(Cudnn{}.backend_finalize, &cudnnBackendFinalize));
static_assert(same_abi(Cudnn{}.backend_execute, &cudnnBackendExecute));

static_assert(same(Cudnn::Status::success, CUDNN_STATUS_SUCCESS));
static_assert(same(Cudnn::Status::bad_parameter, CUDNN_STATUS_BAD_PARAM));
static_assert(same(Cudnn::Status::not_supported, CUDNN_STATUS_NOT_SUPPORTED));
static_assert(same(Cudnn::Status::host_allocation_failed,
                   CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED));
static_assert(same(Cudnn::Status::device_allocation_failed,
                   CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED));

static_assert(same(Cudnn::DataType::f16, CUDNN_DATA_HALF));
static_assert(same(Cudnn::DataType::bf16, CUDNN_DATA_BFLOAT16));
static_assert(same(Cudnn::DataType::f32, CUDNN_DATA_FLOAT));
static_assert(same(Cudnn::DataType::f64, CUDNN_DATA_DOUBLE));
static_assert(same(Cudnn::DataType::i32, CUDNN_DATA_INT32));
static_assert(same(Cudnn::DataType::i64, CUDNN_DATA_INT64));
static_assert(same(Cudnn::DataType::boolean, CUDNN_DATA_BOOLEAN));

static_assert(same(Cudnn::ConvolutionMode::cross_correlation, CUDNN_CROSS_CORRELATION));

static_assert(same(Cudnn::Pointwise::add, CUDNN_POINTWISE_ADD));
static_assert(same(Cudnn::Pointwise::multiply, CUDNN_POINTWISE_MUL));
static_assert(same(Cudnn::Pointwise::divide, CUDNN_POINTWISE_DIV));
static_assert(same(Cudnn::Pointwise::subtract, CUDNN_POINTWISE_SUB));
static_assert(same(Cudnn::Pointwise::exp, CUDNN_POINTWISE_EXP));
static_assert(same(Cudnn::Pointwise::log, CUDNN_POINTWISE_LOG));
static_assert(same(Cudnn::Pointwise::greater_equal, CUDNN_POINTWISE_CMP_GE));
static_assert(same(Cudnn::Pointwise::less, CUDNN_POINTWISE_CMP_LT));
static_assert(same(Cudnn::Pointwise::logical_and, CUDNN_POINTWISE_LOGICAL_AND));
static_assert(same(Cudnn::Pointwise::index, CUDNN_POINTWISE_GEN_INDEX));
static_assert(same(Cudnn::Pointwise::select, CUDNN_POINTWISE_BINARY_SELECT));

static_assert(same(Cudnn::Reduction::sum, CUDNN_REDUCE_TENSOR_ADD));
static_assert(same(Cudnn::Reduction::maximum, CUDNN_REDUCE_TENSOR_MAX));

static_assert(same(Cudnn::HeuristicMode::a, CUDNN_HEUR_MODE_A));

static_assert(same(Cudnn::Note::tensor_core, CUDNN_NUMERICAL_NOTE_TENSOR_CORE));
static_assert(same(Cudnn::Note::down_converts_inputs, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS));
static_assert(same(Cudnn::Note::fft, CUDNN_NUMERICAL_NOTE_FFT));
static_assert(same(Cudnn::Note::winograd, CUDNN_NUMERICAL_NOTE_WINOGRAD));
static_assert(same(Cudnn::Note::nondeterministic, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC));

static_assert(same(Cudnn::Kind::convolution, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR));
static_assert(same(Cudnn::Kind::engine, CUDNN_BACKEND_ENGINE_DESCRIPTOR));
static_assert(same(Cudnn::Kind::configuration, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR));
static_assert(same(Cudnn::Kind::heuristic, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR));
static_assert(same(Cudnn::Kind::plan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR));
static_assert(same(Cudnn::Kind::forward, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR));
static_assert(same(Cudnn::Kind::backward_filter,
                   CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR));
static_assert(same(Cudnn::Kind::backward_data,
                   CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR));
static_assert(same(Cudnn::Kind::graph, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR));
static_assert(same(Cudnn::Kind::variant_pack, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR));
static_assert(same(Cudnn::Kind::tensor, CUDNN_BACKEND_TENSOR_DESCRIPTOR));
static_assert(same(Cudnn::Kind::pointwise, CUDNN_BACKEND_POINTWISE_DESCRIPTOR));
static_assert(same(Cudnn::Kind::pointwise_operation, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR));
static_assert(same(Cudnn::Kind::product, CUDNN_BACKEND_MATMUL_DESCRIPTOR));
static_assert(same(Cudnn::Kind::product_operation, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR));
static_assert(same(Cudnn::Kind::reduction, CUDNN_BACKEND_REDUCTION_DESCRIPTOR));
static_assert(same(Cudnn::Kind::reduction_operation, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR));
static_assert(same(Cudnn::Kind::reshape_operation, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR));

static_assert(same(Cudnn::Attribute::convolution_compute_type, CUDNN_ATTR_CONVOLUTION_COMP_TYPE));
static_assert(same(Cudnn::Attribute::convolution_mode, CUDNN_ATTR_CONVOLUTION_CONV_MODE));
static_assert(same(Cudnn::Attribute::convolution_dilations, CUDNN_ATTR_CONVOLUTION_DILATIONS));
static_assert(same(Cudnn::Attribute::convolution_strides, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES));
static_assert(same(Cudnn::Attribute::convolution_post_paddings,
                   CUDNN_ATTR_CONVOLUTION_POST_PADDINGS));
static_assert(same(Cudnn::Attribute::convolution_pre_paddings,
                   CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS));
static_assert(same(Cudnn::Attribute::convolution_dimensions, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS));
static_assert(same(Cudnn::Attribute::heuristic_mode, CUDNN_ATTR_ENGINEHEUR_MODE));
static_assert(same(Cudnn::Attribute::heuristic_graph, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH));
static_assert(same(Cudnn::Attribute::heuristic_results, CUDNN_ATTR_ENGINEHEUR_RESULTS));
static_assert(same(Cudnn::Attribute::configuration_engine, CUDNN_ATTR_ENGINECFG_ENGINE));
static_assert(same(Cudnn::Attribute::plan_handle, CUDNN_ATTR_EXECUTION_PLAN_HANDLE));
static_assert(same(Cudnn::Attribute::plan_configuration, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG));
static_assert(same(Cudnn::Attribute::plan_workspace_bytes,
                   CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE));
static_assert(same(Cudnn::Attribute::forward_alpha,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA));
static_assert(same(Cudnn::Attribute::forward_beta, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA));
static_assert(same(Cudnn::Attribute::forward_convolution,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC));
static_assert(same(Cudnn::Attribute::forward_w, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W));
static_assert(same(Cudnn::Attribute::forward_x, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X));
static_assert(same(Cudnn::Attribute::forward_y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y));
static_assert(same(Cudnn::Attribute::backward_data_alpha,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA));
static_assert(same(Cudnn::Attribute::backward_data_beta,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA));
static_assert(same(Cudnn::Attribute::backward_data_convolution,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC));
static_assert(same(Cudnn::Attribute::backward_data_w, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W));
static_assert(same(Cudnn::Attribute::backward_data_dx,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX));
static_assert(same(Cudnn::Attribute::backward_data_dy,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY));
static_assert(same(Cudnn::Attribute::backward_filter_alpha,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA));
static_assert(same(Cudnn::Attribute::backward_filter_beta,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA));
static_assert(same(Cudnn::Attribute::backward_filter_convolution,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC));
static_assert(same(Cudnn::Attribute::backward_filter_dw,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW));
static_assert(same(Cudnn::Attribute::backward_filter_x,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X));
static_assert(same(Cudnn::Attribute::backward_filter_dy,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY));
static_assert(same(Cudnn::Attribute::graph_handle, CUDNN_ATTR_OPERATIONGRAPH_HANDLE));
static_assert(same(Cudnn::Attribute::graph_operations, CUDNN_ATTR_OPERATIONGRAPH_OPS));
static_assert(same(Cudnn::Attribute::tensor_alignment, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT));
static_assert(same(Cudnn::Attribute::tensor_data_type, CUDNN_ATTR_TENSOR_DATA_TYPE));
static_assert(same(Cudnn::Attribute::tensor_extents, CUDNN_ATTR_TENSOR_DIMENSIONS));
static_assert(same(Cudnn::Attribute::tensor_strides, CUDNN_ATTR_TENSOR_STRIDES));
static_assert(same(Cudnn::Attribute::tensor_id, CUDNN_ATTR_TENSOR_UNIQUE_ID));
static_assert(same(Cudnn::Attribute::variant_pack_ids, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS));
static_assert(same(Cudnn::Attribute::variant_pack_addresses,
                   CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS));
static_assert(same(Cudnn::Attribute::variant_pack_workspace, CUDNN_ATTR_VARIANT_PACK_WORKSPACE));
static_assert(same(Cudnn::Attribute::engine_notes, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE));
static_assert(same(Cudnn::Attribute::pointwise_mode, CUDNN_ATTR_POINTWISE_MODE));
static_assert(same(Cudnn::Attribute::pointwise_compute_type, CUDNN_ATTR_POINTWISE_MATH_PREC));
static_assert(same(Cudnn::Attribute::pointwise_axis, CUDNN_ATTR_POINTWISE_AXIS));
static_assert(same(Cudnn::Attribute::pointwise_settings,
                   CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR));
static_assert(same(Cudnn::Attribute::pointwise_first, CUDNN_ATTR_OPERATION_POINTWISE_XDESC));
static_assert(same(Cudnn::Attribute::pointwise_second, CUDNN_ATTR_OPERATION_POINTWISE_BDESC));
static_assert(same(Cudnn::Attribute::pointwise_result, CUDNN_ATTR_OPERATION_POINTWISE_YDESC));
static_assert(same(Cudnn::Attribute::pointwise_third, CUDNN_ATTR_OPERATION_POINTWISE_TDESC));
static_assert(same(Cudnn::Attribute::tensor_is_virtual, CUDNN_ATTR_TENSOR_IS_VIRTUAL));
static_assert(same(Cudnn::Attribute::tensor_is_by_value, CUDNN_ATTR_TENSOR_IS_BY_VALUE));
static_assert(same(Cudnn::Attribute::tensor_batch_offsets, CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC));
static_assert(same(Cudnn::Attribute::product_compute_type, CUDNN_ATTR_MATMUL_COMP_TYPE));
static_assert(same(Cudnn::Attribute::product_first, CUDNN_ATTR_OPERATION_MATMUL_ADESC));
static_assert(same(Cudnn::Attribute::product_second, CUDNN_ATTR_OPERATION_MATMUL_BDESC));
static_assert(same(Cudnn::Attribute::product_result, CUDNN_ATTR_OPERATION_MATMUL_CDESC));
static_assert(same(Cudnn::Attribute::product_settings, CUDNN_ATTR_OPERATION_MATMUL_DESC));
static_assert(same(Cudnn::Attribute::product_rows,
                   CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC));
static_assert(same(Cudnn::Attribute::product_columns,
                   CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC));
static_assert(same(Cudnn::Attribute::product_depth,
                   CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC));
static_assert(same(Cudnn::Attribute::reduction_mode, CUDNN_ATTR_REDUCTION_OPERATOR));
static_assert(same(Cudnn::Attribute::reduction_compute_type, CUDNN_ATTR_REDUCTION_COMP_TYPE));
static_assert(same(Cudnn::Attribute::reduction_input, CUDNN_ATTR_OPERATION_REDUCTION_XDESC));
static_assert(same(Cudnn::Attribute::reduction_result, CUDNN_ATTR_OPERATION_REDUCTION_YDESC));
static_assert(same(Cudnn::Attribute::reduction_settings, CUDNN_ATTR_OPERATION_REDUCTION_DESC));
static_assert(same(Cudnn::Attribute::reshape_input, CUDNN_ATTR_OPERATION_RESHAPE_XDESC));
static_assert(same(Cudnn::Attribute::reshape_result, CUDNN_ATTR_OPERATION_RESHAPE_YDESC));

static_assert(same(Cudnn::Type::handle, CUDNN_TYPE_HANDLE));
static_assert(same(Cudnn::Type::data_type, CUDNN_TYPE_DATA_TYPE));
static_assert(same(Cudnn::Type::integer, CUDNN_TYPE_INT64));
static_assert(same(Cudnn::Type::single, CUDNN_TYPE_FLOAT));
static_assert(same(Cudnn::Type::real, CUDNN_TYPE_DOUBLE));
static_assert(same(Cudnn::Type::address, CUDNN_TYPE_VOID_PTR));
static_assert(same(Cudnn::Type::convolution_mode, CUDNN_TYPE_CONVOLUTION_MODE));
static_assert(same(Cudnn::Type::heuristic_mode, CUDNN_TYPE_HEUR_MODE));
static_assert(same(Cudnn::Type::note, CUDNN_TYPE_NUMERICAL_NOTE));
static_assert(same(Cudnn::Type::descriptor, CUDNN_TYPE_BACKEND_DESCRIPTOR));
static_assert(same(Cudnn::Type::boolean, CUDNN_TYPE_BOOLEAN));
static_assert(same(Cudnn::Type::pointwise_mode, CUDNN_TYPE_POINTWISE_MODE));
static_assert(same(Cudnn::Type::reduction_mode, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE));

#endif

}  // namespace
}  // namespace ingot::runtime::cuda

#endif
