# Found as a file: libcurl's pkg-config entry asks for those of all its own dependencies.
find_library(CURL_LIBRARY curl HINTS $ENV{HEARTH_TOOLS}/lib REQUIRED)
hearth_layer(models ${CURL_LIBRARY} libcrypto)
hearth_bundle(certificates.pem $ENV{HEARTH_TOOLS}/ssl/cacert.pem)
