add_executable(drive_engine drive_engine.c)
target_link_libraries(drive_engine PRIVATE hearth_engine engine_folder)
# So that the runtimes find its socket() before the system's.
target_link_options(drive_engine PRIVATE LINKER:--export-dynamic-symbol=socket)

add_executable(test_openvino_routes test_openvino_routes.c ${PROJECT_SOURCE_DIR}/engines/openvino/routes.c)
target_link_libraries(test_openvino_routes PRIVATE test_support engine_folder)
