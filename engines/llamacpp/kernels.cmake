include_guard(GLOBAL)

# add_kernel_variants(TARGET FOLDER OPTION...): adds the folder's files for this processor's instruction sets.
function(add_kernel_variants target folder)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(variants avx2 avx512)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(variants neon)
  endif()
  set(avx2_options -march=x86-64-v3)
  set(avx512_options -march=x86-64-v4 -mavx512vnni)
  foreach(variant ${variants})
    set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${folder}/${variant}.c)
    if(EXISTS ${source})
      target_sources(${target} PRIVATE ${source})
      # Only multiply-adds that the source names may be fused, or results would depend on how each loop was compiled.
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -ffp-contract=off ${${variant}_options} ${ARGN})
    endif()
  endforeach()
endfunction()

# Sanitizers would make every test on a real model many times slower, so the engine's variants go without.
function(add_fast_kernel_variants target folder)
  add_kernel_variants(${target} ${folder} -O2 -fno-sanitize=all)
endfunction()

# A kernel's own test gets sanitized copies instead, which the linker prefers to the library's.
function(add_sanitized_kernel_variants target folder)
  if(HEARTH_SANITIZE)
    add_kernel_variants(${target} ${folder} -DUNROLLED=)
  endif()
endfunction()
