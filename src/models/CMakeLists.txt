if(WIN32)
  hearth_layer(models libcurl)
  target_link_libraries(hearth_models PUBLIC bcrypt)
else()
  # Found as a file: libcurl's pkg-config entry asks for those of all its own dependencies.
  find_library(CURL_LIBRARY curl HINTS $ENV{HEARTH_TOOLS}/lib REQUIRED)
  hearth_layer(models ${CURL_LIBRARY} libcrypto)
endif()
hearth_bundle(certificates.pem $ENV{HEARTH_TOOLS}/ssl/cacert.pem)
