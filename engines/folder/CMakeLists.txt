# What the engines that read a Hugging Face style folder share.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(engine_folder STATIC ${sources})
target_include_directories(engine_folder PUBLIC ..)
hearth_link(engine_folder hearth_base libpcre2-8)
