/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that the public headers of the last release declare, without their comments. Never edit it to
 * make a test pass: programs have been compiled against it. */
#pragma once

#include <gio/gio.h>
#include <gst/gst.h>

#define NNE_API __attribute__((visibility("default")))
#define NNE_ERROR (nne_error_quark())
NNE_API GQuark nne_error_quark(void);
typedef enum {
    NNE_ERROR_INVALID,
    NNE_ERROR_UNSUPPORTED,
    NNE_ERROR_LIMIT,
    NNE_ERROR_INPUT,
    NNE_ERROR_DEVICE,
    NNE_ERROR_CANCELLED,
} NneError;
typedef enum {
    NNE_FLOAT32,
    NNE_FLOAT16,
    NNE_FLOAT64,
    NNE_INT8,
    NNE_UINT8,
    NNE_INT16,
    NNE_UINT16,
    NNE_INT32,
    NNE_UINT32,
    NNE_INT64,
    NNE_UINT64,
    NNE_BOOL,
} NneType;
NNE_API const char *nne_type_get_name(NneType type);
typedef struct {
    int length;
    const gint64 *values;
} NneList;
#define NNE_LIST(...) \
    ((NneList){sizeof((gint64[]){__VA_ARGS__}) / sizeof(gint64), (const gint64[]){__VA_ARGS__}})
#define NNE_EMPTY ((NneList){0, NULL})
typedef struct NneTensor NneTensor;
NNE_API NneTensor *nne_tensor_new(NneType type, NneList shape, gconstpointer data, gsize size,
                                  GError **error);
NNE_API NneTensor *nne_tensor_new_from_bytes(NneType type, NneList shape, GBytes *bytes,
                                             GError **error);
NNE_API NneTensor *nne_tensor_ref(NneTensor *tensor);
NNE_API void nne_tensor_unref(NneTensor *tensor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NneTensor, nne_tensor_unref)
NNE_API NneType nne_tensor_get_element_type(const NneTensor *tensor);
NNE_API NneList nne_tensor_get_shape(const NneTensor *tensor);
NNE_API gconstpointer nne_tensor_get_data(const NneTensor *tensor, gsize *size);

typedef struct NneModel NneModel;
typedef struct {
    const char *name;
    NneType type;
    NneList shape;
} NnePort;
NNE_API NneModel *nne_model_load(const char *location, GCancellable *cancellable, GError **error);
NNE_API NneModel *nne_model_new_from_bytes(GBytes *bytes, GError **error);
NNE_API NneModel *nne_model_ref(NneModel *model);
NNE_API void nne_model_unref(NneModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NneModel, nne_model_unref)
NNE_API const NnePort *nne_model_get_inputs(const NneModel *model, int *count);
NNE_API const NnePort *nne_model_get_outputs(const NneModel *model, int *count);
NNE_API const char *nne_model_get_metadata(const NneModel *model, const char *key);
NNE_API GBytes *nne_model_get_bytes(const NneModel *model);

typedef struct NneSession NneSession;
typedef enum {
    NNE_BACKEND_AUTO,
    NNE_BACKEND_GL,
    NNE_BACKEND_CPU,
} NneBackend;
typedef enum {
    NNE_PRECISION_FP32,
    NNE_PRECISION_FP16,
} NnePrecision;
typedef struct {
    NneBackend backend;
    NnePrecision precision;
    int threads;
    gboolean tune;
    struct _GstGLContext *gl_context;
    gpointer reserved[8];
} NneOptions;
typedef struct {
    const char *name;
    NneTensor *tensor;
} NneInput;
NNE_API NneSession *nne_model_compile(NneModel *model, const NneOptions *options, GError **error);
NNE_API NneSession *nne_session_ref(NneSession *session);
NNE_API void nne_session_unref(NneSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NneSession, nne_session_unref)
NNE_API NneBackend nne_session_get_backend(const NneSession *session);
NNE_API const char *nne_session_get_renderer(const NneSession *session);
NNE_API const char *nne_session_get_backend_reason(const NneSession *session);
NNE_API GPtrArray *nne_session_run(NneSession *session, const NneInput *inputs, int n_inputs,
                                   const char *const *outputs, GError **error);
NNE_API void nne_session_run_async(NneSession *session, const NneInput *inputs, int n_inputs,
                                   const char *const *outputs, GCancellable *cancellable,
                                   GAsyncReadyCallback callback, gpointer user_data);
NNE_API GPtrArray *nne_session_run_finish(NneSession *session, GAsyncResult *result,
                                          GError **error);
NNE_API void nne_session_start_profiling(NneSession *session);
NNE_API char *nne_session_stop_profiling(NneSession *session);

typedef struct NneBuilder NneBuilder;
typedef struct NneOperand NneOperand;
typedef struct {
    const char *name;
    NneOperand *operand;
} NneOutput;
NNE_API NneBuilder *nne_builder_new(void);
NNE_API void nne_builder_free(NneBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NneBuilder, nne_builder_free)
NNE_API const GError *nne_builder_get_error(const NneBuilder *builder);
NNE_API void nne_builder_set_metadata(NneBuilder *builder, const char *key, const char *value);
NNE_API NneModel *nne_builder_build(NneBuilder *builder, const NneOutput *outputs, int count,
                                    GError **error);
NNE_API NneOperand *nne_input(NneBuilder *builder, const char *name, NneType type, NneList shape);
NNE_API NneOperand *nne_constant(NneBuilder *builder, NneType type, NneList shape,
                                 gconstpointer data, gsize size);
NNE_API NneOperand *nne_scalar(NneBuilder *builder, NneType type, double value);
NNE_API NneType nne_operand_get_element_type(const NneOperand *operand);
NNE_API NneList nne_operand_get_shape(const NneOperand *operand);

NNE_API NneOperand *nne_add(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_sub(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_mul(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_div(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_max(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_min(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_pow(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_prelu(NneBuilder *builder, NneOperand *input, NneOperand *slope);
NNE_API NneOperand *nne_equal(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_not_equal(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_greater(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_greater_or_equal(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_lesser(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_lesser_or_equal(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_logical_and(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_logical_or(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_logical_xor(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_logical_not(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_where(NneBuilder *builder, NneOperand *condition, NneOperand *true_value,
                              NneOperand *false_value);
NNE_API NneOperand *nne_abs(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_ceil(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_cos(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_erf(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_exp(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_floor(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_identity(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_log(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_neg(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_reciprocal(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_round_even(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_sign(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_sin(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_sqrt(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_tan(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_cast(NneBuilder *builder, NneOperand *input, NneType type);
NNE_API NneOperand *nne_relu(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_sigmoid(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_tanh(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_gelu(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_hard_swish(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_softplus(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_softsign(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_elu(NneBuilder *builder, NneOperand *input, double alpha);
NNE_API NneOperand *nne_leaky_relu(NneBuilder *builder, NneOperand *input, double alpha);
NNE_API NneOperand *nne_hard_sigmoid(NneBuilder *builder, NneOperand *input, double alpha,
                                     double beta);
NNE_API NneOperand *nne_linear(NneBuilder *builder, NneOperand *input, double alpha, double beta);
NNE_API NneOperand *nne_clamp(NneBuilder *builder, NneOperand *input, double min_value,
                              double max_value);
NNE_API NneOperand *nne_softmax(NneBuilder *builder, NneOperand *input, int axis);
typedef enum {
    NNE_ACTIVATION_DEFAULT,
    NNE_ACTIVATION_RELU,
    NNE_ACTIVATION_SIGMOID,
    NNE_ACTIVATION_TANH,
    NNE_ACTIVATION_GELU,
    NNE_ACTIVATION_HARD_SWISH,
    NNE_ACTIVATION_SOFTPLUS,
    NNE_ACTIVATION_SOFTSIGN,
    NNE_ACTIVATION_ELU,
    NNE_ACTIVATION_LEAKY_RELU,
    NNE_ACTIVATION_HARD_SIGMOID,
    NNE_ACTIVATION_LINEAR,
    NNE_ACTIVATION_CLAMP,
} NneActivationKind;
typedef struct {
    NneActivationKind kind;
    double alpha, beta;
} NneActivation;
typedef enum {
    NNE_LAYOUT_NCHW,
    NNE_LAYOUT_NHWC,
} NneLayout;
typedef enum {
    NNE_FILTER_DEFAULT,
    NNE_FILTER_OIHW,
    NNE_FILTER_HWIO,
    NNE_FILTER_OHWI,
    NNE_FILTER_IHWO,
    NNE_FILTER_IOHW,
    NNE_FILTER_HWOI,
} NneFilterLayout;
typedef struct {
    int padding[4];
    int strides[2], dilations[2];
    int groups;
    NneLayout input_layout;
    NneFilterLayout filter_layout;
    NneOperand *bias;
    NneActivation activation;
    int output_padding[2], output_sizes[2];
} NneConvOptions;
NNE_API NneOperand *nne_conv2d(NneBuilder *builder, NneOperand *input, NneOperand *filter,
                               const NneConvOptions *options);
NNE_API NneOperand *nne_conv_transpose2d(NneBuilder *builder, NneOperand *input, NneOperand *filter,
                                         const NneConvOptions *options);
typedef struct {
    int window_dimensions[2];
    int padding[4];
    int strides[2], dilations[2];
    NneLayout layout;
    gboolean round_up;
    int output_sizes[2];
} NnePoolOptions;
NNE_API NneOperand *nne_average_pool2d(NneBuilder *builder, NneOperand *input,
                                       const NnePoolOptions *options);
NNE_API NneOperand *nne_l2_pool2d(NneBuilder *builder, NneOperand *input,
                                  const NnePoolOptions *options);
NNE_API NneOperand *nne_max_pool2d(NneBuilder *builder, NneOperand *input,
                                   const NnePoolOptions *options);
typedef enum {
    NNE_RESAMPLE_NEAREST_NEIGHBOR,
    NNE_RESAMPLE_LINEAR,
} NneResampleMode;
typedef struct {
    NneResampleMode mode;
    float scales[2];
    int sizes[2];
    int axes[2];
} NneResampleOptions;
NNE_API NneOperand *nne_resample2d(NneBuilder *builder, NneOperand *input,
                                   const NneResampleOptions *options);
NNE_API NneOperand *nne_matmul(NneBuilder *builder, NneOperand *a, NneOperand *b);
typedef struct {
    NneOperand *c;
    double alpha, beta;
    gboolean a_transpose, b_transpose;
} NneGemmOptions;
#define NNE_GEMM_OPTIONS_INIT    \
    {                            \
        NULL, 1, 1, FALSE, FALSE \
    }
NNE_API NneOperand *nne_gemm(NneBuilder *builder, NneOperand *a, NneOperand *b,
                             const NneGemmOptions *options);
typedef enum {
    NNE_DIRECTION_FORWARD,
    NNE_DIRECTION_BACKWARD,
    NNE_DIRECTION_BOTH,
} NneDirection;
typedef enum {
    NNE_GRU_ZRN,
    NNE_GRU_RZN,
} NneGruLayout;
typedef struct {
    NneOperand *bias, *recurrent_bias;
    gboolean reset_before;
    NneGruLayout layout;
    NneActivation activations[2];
    NneOperand *initial_hidden_state;
    NneDirection direction;
} NneGruOptions;
NNE_API NneOperand *nne_gru(NneBuilder *builder, NneOperand *input, NneOperand *weight,
                            NneOperand *recurrent_weight, int steps, int hidden_size,
                            const NneGruOptions *options, NneOperand **sequence);
NNE_API NneOperand *nne_gru_cell(NneBuilder *builder, NneOperand *input, NneOperand *weight,
                                 NneOperand *recurrent_weight, NneOperand *hidden_state,
                                 int hidden_size, const NneGruOptions *options);
NNE_API NneOperand *nne_batch_normalization(NneBuilder *builder, NneOperand *input,
                                            NneOperand *mean, NneOperand *variance,
                                            NneOperand *scale, NneOperand *bias, int axis,
                                            double epsilon);
NNE_API NneOperand *nne_instance_normalization(NneBuilder *builder, NneOperand *input,
                                               NneOperand *scale, NneOperand *bias,
                                               NneLayout layout, double epsilon);
NNE_API NneOperand *nne_layer_normalization(NneBuilder *builder, NneOperand *input,
                                            NneOperand *scale, NneOperand *bias,
                                            const NneList *axes, double epsilon);
typedef enum {
    NNE_REDUCE_L1,
    NNE_REDUCE_L2,
    NNE_REDUCE_LOG_SUM,
    NNE_REDUCE_LOG_SUM_EXP,
    NNE_REDUCE_MAX,
    NNE_REDUCE_MEAN,
    NNE_REDUCE_MIN,
    NNE_REDUCE_PRODUCT,
    NNE_REDUCE_SUM,
    NNE_REDUCE_SUM_SQUARE,
} NneReduction;
NNE_API NneOperand *nne_reduce(NneBuilder *builder, NneReduction reduction, NneOperand *input,
                               const NneList *axes, gboolean keep_dimensions);
NNE_API NneOperand *nne_concat(NneBuilder *builder, NneOperand *const *inputs, int count, int axis);
NNE_API NneOperand *nne_expand(NneBuilder *builder, NneOperand *input, NneList new_shape);
NNE_API NneOperand *nne_reshape(NneBuilder *builder, NneOperand *input, NneList new_shape);
NNE_API NneOperand *nne_gather(NneBuilder *builder, NneOperand *input, NneOperand *indices,
                               int axis);
NNE_API NneOperand *nne_transpose(NneBuilder *builder, NneOperand *input,
                                  const NneList *permutation);
NNE_API NneOperand *nne_slice(NneBuilder *builder, NneOperand *input, NneList starts, NneList sizes,
                              const NneList *strides);
NNE_API void nne_split(NneBuilder *builder, NneOperand *input, int axis, const gint64 *sizes,
                       int count, NneOperand **parts);
typedef enum {
    NNE_PAD_CONSTANT,
    NNE_PAD_EDGE,
    NNE_PAD_REFLECTION,
} NnePadMode;
NNE_API NneOperand *nne_pad(NneBuilder *builder, NneOperand *input, NneList beginning_padding,
                            NneList ending_padding, NnePadMode mode, double value);

#define GST_NN_API GST_API_EXPORT

typedef struct GstNnModelInfo GstNnModelInfo;
#define GST_TYPE_NN_MODEL_INFO (gst_nn_model_info_get_type())
GST_NN_API GType gst_nn_model_info_get_type(void);
GST_NN_API GstNnModelInfo *gst_nn_model_info_new(const gchar *name, GstStructure *description);
GST_NN_API GstNnModelInfo *gst_nn_model_info_ref(GstNnModelInfo *info);
GST_NN_API void gst_nn_model_info_unref(GstNnModelInfo *info);
GST_NN_API const gchar *gst_nn_model_info_get_name(const GstNnModelInfo *info);
GST_NN_API const GstStructure *gst_nn_model_info_get_description(const GstNnModelInfo *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnModelInfo, gst_nn_model_info_unref)

typedef enum {
    GST_NN_TENSOR_TYPE_FLOAT32,
    GST_NN_TENSOR_TYPE_FLOAT16,
    GST_NN_TENSOR_TYPE_FLOAT64,
    GST_NN_TENSOR_TYPE_INT8,
    GST_NN_TENSOR_TYPE_UINT8,
    GST_NN_TENSOR_TYPE_INT16,
    GST_NN_TENSOR_TYPE_UINT16,
    GST_NN_TENSOR_TYPE_INT32,
    GST_NN_TENSOR_TYPE_UINT32,
    GST_NN_TENSOR_TYPE_INT64,
    GST_NN_TENSOR_TYPE_UINT64,
    GST_NN_TENSOR_TYPE_BOOL,
} GstNnTensorType;
typedef struct GstNnTensor GstNnTensor;
#define GST_TYPE_NN_TENSOR (gst_nn_tensor_get_type())
GST_NN_API GType gst_nn_tensor_get_type(void);
typedef gconstpointer (*GstNnTensorFetchFunc)(gpointer user_data, GError **error);
GST_NN_API GstNnTensor *gst_nn_tensor_new(const gchar *name, GstNnTensorType type,
                                          const gint64 *dims, guint n_dims, GBytes *data);
GST_NN_API GstNnTensor *gst_nn_tensor_new_deferred(const gchar *name, GstNnTensorType type,
                                                   const gint64 *dims, guint n_dims,
                                                   GstNnTensorFetchFunc fetch, gpointer user_data,
                                                   GDestroyNotify destroy);
GST_NN_API GstNnTensor *gst_nn_tensor_ref(GstNnTensor *tensor);
GST_NN_API void gst_nn_tensor_unref(GstNnTensor *tensor);
GST_NN_API const gchar *gst_nn_tensor_get_name(const GstNnTensor *tensor);
GST_NN_API GstNnTensorType gst_nn_tensor_get_element_type(const GstNnTensor *tensor);
GST_NN_API const gint64 *gst_nn_tensor_get_dims(const GstNnTensor *tensor, guint *n_dims);
GST_NN_API gsize gst_nn_tensor_get_size(const GstNnTensor *tensor);
GST_NN_API gconstpointer gst_nn_tensor_get_data(GstNnTensor *tensor, GError **error);
GST_NN_API GBytes *gst_nn_tensor_get_bytes(GstNnTensor *tensor, GError **error);
GST_NN_API GstMemory *gst_nn_tensor_to_memory(GstNnTensor *tensor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnTensor, gst_nn_tensor_unref)

typedef enum {
    GST_NN_FRESHNESS_NEW,
    GST_NN_FRESHNESS_REPEATED,
    GST_NN_FRESHNESS_PENDING,
} GstNnFreshness;
typedef struct {
    gint input_width, input_height;
    gdouble scale_x, scale_y;
    gdouble offset_x, offset_y;
    gdouble region_x, region_y, region_width, region_height;
} GstNnMapping;
#define GST_NN_NO_PARENT (-1)
typedef struct {
    GstMeta meta;
    GstNnModelInfo *model;
    GPtrArray *tensors;
    guint64 sequence;
    GstNnFreshness freshness;
    GstClockTime source_pts;
    gint parent_id;
    gint frame_width, frame_height;
    GstNnMapping mapping;
    gboolean decoded;
    gpointer reserved[GST_PADDING];
} GstNnTensorMeta;
#define GST_NN_TENSOR_META_API_TYPE (gst_nn_tensor_meta_api_get_type())
#define GST_NN_TENSOR_META_INFO (gst_nn_tensor_meta_get_info())
GST_NN_API GType gst_nn_tensor_meta_api_get_type(void);
GST_NN_API const GstMetaInfo *gst_nn_tensor_meta_get_info(void);
GST_NN_API GstNnTensorMeta *gst_buffer_add_nn_tensor_meta(GstBuffer *buffer, GstNnModelInfo *model,
                                                          GPtrArray *tensors);
GST_NN_API GstNnTensorMeta *gst_buffer_add_nn_tensor_meta_copy(GstBuffer *buffer,
                                                               const GstNnTensorMeta *other);
GST_NN_API GstNnTensorMeta *gst_buffer_get_nn_tensor_meta(GstBuffer *buffer, guint index);
GST_NN_API GstNnTensorMeta *gst_buffer_iterate_nn_tensor_meta(GstBuffer *buffer, gpointer *state);
GST_NN_API guint gst_nn_tensor_meta_get_n_tensors(const GstNnTensorMeta *meta);
GST_NN_API GstNnTensor *gst_nn_tensor_meta_get_tensor(const GstNnTensorMeta *meta, guint index);
GST_NN_API GstNnTensor *gst_nn_tensor_meta_find_tensor(const GstNnTensorMeta *meta,
                                                       const gchar *name);
GST_NN_API GBytes *gst_nn_tensor_meta_serialize(const GstNnTensorMeta *meta);
GST_NN_API GstNnTensorMeta *gst_nn_tensor_meta_deserialize(GstBuffer *buffer, GBytes *bytes);

typedef struct _GstNnBox {
    gfloat x, y, width, height;
} GstNnBox;
typedef struct _GstNnKeypoint {
    gfloat x, y, z, score;
} GstNnKeypoint;
typedef struct _GstNnClass {
    gchar *label;
    gint class_id;
    gfloat score;
} GstNnClass;
typedef enum {
    GST_NN_MASK_ALPHA,
    GST_NN_MASK_CLASSES,
} GstNnMaskKind;
typedef struct _GstNnMask {
    GstNnMaskKind kind;
    GstNnBox box;
    gint width, height;
    GBytes *data;
    GPtrArray *classes;
} GstNnMask;
typedef struct _GstNnDetails {
    GPtrArray *classes;
    GPtrArray *masks;
    gchar *text;
    GArray *embedding;
    gpointer _reserved[GST_PADDING];
} GstNnDetails;
typedef struct _GstNnObject {
    gint id;
    gint parent_id;
    gchar *label;
    gint class_id;
    gfloat score;
    GstNnBox box;
    guint64 track_id;
    GstClockTime source_pts;
    GArray *keypoints;
    GArray *skeleton;
    GstNnDetails *details;
    gpointer _reserved[GST_PADDING];
} GstNnObject;
#define GST_TYPE_NN_CLASS (gst_nn_class_get_type())
GST_NN_API GType gst_nn_class_get_type(void);
GST_NN_API GstNnClass *gst_nn_class_new(const gchar *label, gint class_id, gfloat score);
GST_NN_API GstNnClass *gst_nn_class_copy(const GstNnClass *self);
GST_NN_API void gst_nn_class_free(GstNnClass *self);
#define GST_TYPE_NN_MASK (gst_nn_mask_get_type())
GST_NN_API GType gst_nn_mask_get_type(void);
GST_NN_API GstNnMask *gst_nn_mask_new(GstNnMaskKind kind, const GstNnBox *box, gint width,
                                      gint height, GBytes *data);
GST_NN_API GstNnMask *gst_nn_mask_copy(const GstNnMask *self);
GST_NN_API void gst_nn_mask_free(GstNnMask *self);
#define GST_TYPE_NN_DETAILS (gst_nn_details_get_type())
GST_NN_API GType gst_nn_details_get_type(void);
GST_NN_API GstNnDetails *gst_nn_details_new(void);
GST_NN_API GstNnDetails *gst_nn_details_copy(const GstNnDetails *self);
GST_NN_API void gst_nn_details_free(GstNnDetails *self);
GST_NN_API void gst_nn_details_merge(GstNnDetails *self, const GstNnDetails *other);
GST_NN_API void gst_nn_details_move(GstNnDetails *self, const GstNnBox *from, const GstNnBox *to);
#define GST_TYPE_NN_OBJECT (gst_nn_object_get_type())
GST_NN_API GType gst_nn_object_get_type(void);
GST_NN_API GstNnObject *gst_nn_object_new(const gchar *label, gint class_id, gfloat score,
                                          const GstNnBox *box);
GST_NN_API GstNnObject *gst_nn_object_copy(const GstNnObject *self);
GST_NN_API void gst_nn_object_free(GstNnObject *self);
GST_NN_API void gst_nn_object_move(GstNnObject *self, const GstNnBox *from, const GstNnBox *to);
GST_NN_API const GstNnKeypoint *gst_nn_object_get_keypoints(const GstNnObject *self, guint *count);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnMask, gst_nn_mask_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnDetails, gst_nn_details_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnObject, gst_nn_object_free)

typedef struct _GstNnResultsMeta {
    GstMeta meta;
    gint width, height;
    GstClockTime source_pts;
    guint64 detections;
    GPtrArray *objects;
    GstNnDetails *details;
    gpointer _reserved[GST_PADDING];
} GstNnResultsMeta;
#define GST_NN_RESULTS_META_API_TYPE (gst_nn_results_meta_api_get_type())
GST_NN_API GType gst_nn_results_meta_api_get_type(void);
GST_NN_API const GstMetaInfo *gst_nn_results_meta_get_info(void);
GST_NN_API GstNnResultsMeta *gst_buffer_add_nn_results_meta(GstBuffer *buffer, gint width,
                                                            gint height);
GST_NN_API GstNnResultsMeta *gst_buffer_get_nn_results_meta(GstBuffer *buffer);
GST_NN_API void gst_nn_results_meta_scale(GstNnResultsMeta *self, gint width, gint height);
GST_NN_API GBytes *gst_nn_results_meta_serialize(const GstNnResultsMeta *self);
GST_NN_API GstNnResultsMeta *gst_nn_results_meta_deserialize(GstBuffer *buffer, GBytes *bytes);
