add_executable(chat_driver chat_driver.c)
target_link_libraries(chat_driver PRIVATE hearth_chat)
