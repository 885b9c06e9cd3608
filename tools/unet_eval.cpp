#include "tools/cpp/program.h"

int main(int argc, char** argv) { return unet::eval_main(argc, argv); }
