#include "tools/cpp/program.h"

int main(int argc, char** argv) { return unet::train_main(argc, argv); }
