#include "tools/cpp/program.h"

int main(int argc, char** argv) { return unet::export_main(argc, argv); }
