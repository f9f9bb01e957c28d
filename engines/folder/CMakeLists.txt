# What the engines that read a Hugging Face style folder share.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(engine_folder STATIC ${sources})
target_include_directories(engine_folder PUBLIC ..)
target_link_libraries(engine_folder PUBLIC hearth_base)
