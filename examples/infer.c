/* Inference from C: segments a frame that it draws itself, and counts each class's pixels.
 * Usage: infer MODEL */
#include <stdio.h>
#include <stdlib.h>
#include <unet/unet.h>

enum { kHeight = 120, kWidth = 160, kRowBytes = 512 };

static void check(unet_status status) {
  if (status == UNET_OK) return;
  fprintf(stderr, "error: %s\n", unet_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  unet_model* model = NULL;
  check(unet_model_load(argc > 1 ? argv[1] : NULL, &model));
  unet_model_info info = UNET_MODEL_INFO_INIT;
  check(unet_model_get_info(model, &info));

  unet_options options = UNET_OPTIONS_INIT;
  options.threads = 2; /* Or options.device = 0, for the first GPU. */
  unet_predictor* predictor = NULL;
  check(unet_predictor_create(model, &options, &predictor));

  /* As a camera might give it: BGR, with padded rows. A yellow disc on dark grey. */
  static unsigned char pixels[kHeight][kRowBytes];
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      const int inside = (y - 60) * (y - 60) + (x - 80) * (x - 80) < 25 * 25;
      for (int band = 0; band < 3; ++band)
        pixels[y][3 * x + band] = !inside ? 50 : band == 0 ? 120 : 220;
    }
  }

  static unsigned char mask[kHeight][kWidth];
  const unet_frame input = {pixels, kHeight, kWidth, kRowBytes, UNET_BGR, UNET_HOST};
  const unet_frame output = {mask, kHeight, kWidth, 0, UNET_GREY, UNET_HOST};
  check(unet_predict_frame(predictor, &input, &output, NULL));

  int counts[256] = {0};
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) ++counts[mask[y][x]];
  }
  for (int index = 0; index < info.outputs; ++index) {
    const char* name = NULL;
    check(unet_model_get_class(model, index, &name));
    printf("%s: %d pixels\n", name, counts[index]);
  }

  unet_predictor_free(predictor);
  unet_model_free(model);
  return 0;
}
