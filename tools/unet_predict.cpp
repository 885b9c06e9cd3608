#include "tools/cpp/program.h"

int main(int argc, char** argv) { return unet::predict_main(argc, argv); }
