/* libunet's C interface: load a model, and predict with it. See docs/embedding.md.
 *
 * No function throws, prints or exits. A model may be used by any threads at once, and a predictor
 * by one at a time. */
#ifndef UNET_UNET_H
#define UNET_UNET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, performance-enum-size, readability-identifier-naming): it is C.
 */

/* The enumerations are stored as int32_t, so that their size never changes. */

typedef int32_t unet_status;
enum {
  UNET_OK = 0,
  UNET_INVALID_ARGUMENT = 1, /* A null pointer, a wrong size, or a result that the model lacks. */
  UNET_BAD_MODEL = 2,        /* It cannot be read, is damaged, or is from a later release. */
  UNET_NO_DEVICE = 3,        /* There is no such GPU, or it lacks that precision. */
  UNET_OUT_OF_MEMORY = 4,
  UNET_FAILED = 5 /* Anything else, such as a fault of the GPU, or NaN in a result. */
};

/* One line on the last failure in this thread, which lasts until its next. Never null. */
const char* unet_last_error(void);

/* Such as "0.1.0". */
const char* unet_version(void);

/* ---- Models ---- */

typedef struct unet_model unet_model;

enum {
  UNET_SEGMENT = 0,
  UNET_RESTORE = 1,
  UNET_CLASSIFY = 2,
  UNET_MULTILABEL = 3,
  UNET_INSTANCES = 4,
  UNET_VOLUMES = 5 /* It segments scans: see unet_predict_volume(). */
};

/* Structs that start with their size may grow. Start each from its UNET_..._INIT. */
typedef struct unet_model_info {
  size_t struct_size;
  int32_t task;
  int32_t bands;         /* Of its input. */
  int32_t outputs;       /* Its classes; or the bands that it restores. */
  int32_t scale;         /* A restored image is so many times as high and as wide as its input. */
  int64_t height, width; /* Of the input that it was trained on. */
  /* For each band. A tensor holds (level - mean) / deviation, with levels from 0 to 1. They last as
   * long as the model. */
  const float* mean;
  const float* deviation;
} unet_model_info;
#define UNET_MODEL_INFO_INIT \
  { sizeof(unet_model_info), 0, 0, 0, 0, 0, 0, NULL, NULL }

/* Each sets *model, to null if it fails. The path is a file, a run's folder or a folder of folds.
 * The bytes are copied. */
unet_status unet_model_load(const char* path, unet_model** model);
unet_status unet_model_load_memory(const void* bytes, size_t size, unet_model** model);
/* Its predictors go on working. Null is allowed. */
void unet_model_free(unet_model* model);

unet_status unet_model_get_info(const unet_model* model, unet_model_info* info);
/* UTF-8, which lasts as long as the model. */
unet_status unet_model_get_class(const unet_model* model, int32_t index, const char** name);
/* What stands for that class in a volume's labels. It is the index, unless the classes are regions.
 */
unet_status unet_model_get_label(const unet_model* model, int32_t index, int32_t* label);

/* ---- Predictors ---- */

typedef struct unet_predictor unet_predictor;

enum { UNET_CPU = -1 };
enum { UNET_PRECISION_AUTO = 0, UNET_FP32 = 1, UNET_TF32 = 2, UNET_FP16 = 3, UNET_BF16 = 4 };

typedef struct unet_options {
  size_t struct_size;
  int32_t device;       /* A GPU's number, or UNET_CPU. */
  int32_t threads;      /* On the CPU, the caller's among them. 0: all that are available. */
  int32_t precision;    /* Auto is that of its training, if the device has it, or else fp32. */
  int32_t flips;        /* If not 0, logits are the mean over mirror images. */
  int64_t memory_limit; /* In bytes, without the weights. 0: what is free. */
} unet_options;
#define UNET_OPTIONS_INIT \
  { sizeof(unet_options), UNET_CPU, 0, UNET_PRECISION_AUTO, 0, 0 }

/* A model's predictors on one device in one precision share its weights. Null options are the
 * defaults. Creating, using or freeing one on a GPU makes that the thread's current device. */
unet_status unet_predictor_create(const unet_model* model, const unet_options* options,
                                  unet_predictor** predictor);
/* Waits for its work. Null is allowed. */
void unet_predictor_free(unet_predictor* predictor);

/* ---- Predicting ---- */

enum { UNET_HOST = 0, UNET_DEVICE = 1 /* The predictor's GPU. */ };

enum {
  UNET_RGB = 0,
  UNET_BGR = 1,
  UNET_RGBA = 2, /* The fourth byte is neither read nor written. */
  UNET_BGRA = 3,
  UNET_GREY = 4, /* One byte: a mask; or an input, which fills all three bands of a model of RGB. */
  UNET_BANDS = 5 /* As many bytes as the model has bands, or overlapping classes. */
};

/* An 8-bit image. */
typedef struct unet_frame {
  void* data; /* The top left pixel. */
  int64_t height, width;
  int64_t row_bytes; /* From one row to the next; negative if they go upwards. 0: with no gap. */
  int32_t format;
  int32_t memory;
} unet_frame;

/* Dense floats, batch x channels x height x width. */
typedef struct unet_tensor {
  float* data;
  int64_t batch, channels, height, width;
  int32_t memory;
} unet_tensor;

/* Inputs are only read. If any memory is UNET_DEVICE, the work is ordered on `stream`, a
 * cudaStream_t: after what is queued there, and before what is queued later. If all is, the call
 * returns without waiting. Otherwise the result is there when it returns.
 *
 * The first call with a size plans it and takes its memory; later ones take none. */

/* A frame of any size is resized, or tiled, as in training. The output is a mask of the same size,
 * in UNET_GREY, whose values are the classes; or the restored image. For UNET_MULTILABEL it is in
 * UNET_BANDS, with a byte for each class: 255 where the pixel has it, and otherwise 0. */
unet_status unet_predict_frame(unet_predictor* predictor, const unet_frame* input,
                               const unet_frame* output, void* stream);

/* The same, to 1 x classes x height x width; for a classifier, to 1 x classes x 1 x 1. */
unet_status unet_predict_probabilities(unet_predictor* predictor, const unet_frame* input,
                                       const unet_tensor* output, void* stream);

/* From normalised images of any size, as they are, to their logits: batch x outputs x (scale x
 * height) x (scale x width); for a classifier, batch x classes x 1 x 1. */
unet_status unet_predict_logits(unet_predictor* predictor, const unet_tensor* input,
                                const unet_tensor* output, void* stream);

/* A prediction that is NaN or infinite, as after an overflow in fp16, gives UNET_FAILED. A call
 * whose output is UNET_DEVICE cannot know that yet, and leaves 255, which is no class, at such
 * pixels of a UNET_SEGMENT mask. This waits for the predictor's work, and fails if any of those
 * outputs was not finite. */
unet_status unet_predictor_synchronize(unet_predictor* predictor);

/* ---- Objects ---- */

typedef struct unet_objects unet_objects;

typedef struct unet_object_options {
  size_t struct_size;
  float threshold;  /* The least probability of an object's pixel. 0: the likeliest class wins. */
  int64_t min_area; /* Objects of fewer pixels are dropped. */
} unet_object_options;
#define UNET_OBJECT_OPTIONS_INIT \
  { sizeof(unet_object_options), 0, 0 }

typedef struct unet_object {
  size_t struct_size;
  int32_t class_index;
  float confidence; /* The mean of its pixels' probabilities. */
  int64_t area;
  double x, y; /* The mean of its columns, and of its rows. */
  int64_t left, top, width, height;
} unet_object;
#define UNET_OBJECT_INIT \
  { sizeof(unet_object), 0, 0, 0, 0, 0, 0, 0, 0, 0 }

/* Finds a frame's objects, as unet_predict --objects does, and sets *objects, to null if it fails.
 * Null options are the defaults. It waits for the result, which takes memory of the host, and for
 * a very large one a nameless file in TMPDIR. */
unet_status unet_predict_objects(unet_predictor* predictor, const unet_frame* input,
                                 const unet_object_options* options, unet_objects** objects,
                                 void* stream);
/* Null is allowed in these two. */
void unet_objects_free(unet_objects* objects);
int64_t unet_objects_count(const unet_objects* objects);

/* The index counts from 0. */
unet_status unet_objects_get(const unet_objects* objects, int64_t index, unet_object* object);
/* Fills the frame's height x width numbers, which are the host's: 0 for the background, and
 * otherwise the object's index plus 1. */
unet_status unet_objects_draw(const unet_objects* objects, uint32_t* numbers, size_t count);

/* ---- Volumes ---- */

enum { UNET_FLOAT32 = 0, UNET_INT16 = 1, UNET_UINT16 = 2, UNET_UINT8 = 3 };

/* A scan in the host's memory: dense voxels, channels x depth x height x width. Their values are
 * those that the file means, such as Hounsfield units, and x runs fastest, as in NIfTI and ITK. */
typedef struct unet_volume {
  size_t struct_size;
  const void* data;
  int32_t type;
  int64_t channels, depth, height, width;
  double spacing[3]; /* In millimetres, along the depth, the height and the width. */
} unet_volume;
#define UNET_VOLUME_INIT                                             \
  {                                                                  \
    sizeof(unet_volume), NULL, UNET_FLOAT32, 1, 0, 0, 0, { 0, 0, 0 } \
  }

/* Is called after each window, on the predicting thread. Returning other than 0 ends the call, with
 * UNET_FAILED. */
typedef int (*unet_progress)(void* user, int64_t done, int64_t windows);

/* Does all of nnU-Net's prediction: it crops, normalises, resamples, runs the windows, and fills
 * the scan's depth x height x width labels, which are the host's. `progress` may be null. It waits
 * for the result. */
unet_status unet_predict_volume(unet_predictor* predictor, const unet_volume* volume,
                                uint8_t* labels, size_t count, unet_progress progress, void* user);

/* NOLINTEND(modernize-use-using, performance-enum-size, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
