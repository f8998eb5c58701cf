cmake_minimum_required(VERSION 3.21)
project(surgatt_ros)

set(message_dependencies builtin_interfaces geometry_msgs std_msgs trajectory_msgs)
foreach(package ament_cmake ament_cmake_python rosidl_default_generators ${message_dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB messages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES ${message_dependencies})

# The ROS wheels export include folders of the machine that built them, which CMake refuses.
get_directory_property(imported_targets IMPORTED_TARGETS)
foreach(target IN LISTS imported_targets)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders MATCHES "/opt/python/")
    list(FILTER folders EXCLUDE REGEX "^/opt/python/")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

# rosidl has claimed the Python package for the messages, so our modules are copied in beside them.
ament_get_python_install_dir(python_folder)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_folder} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config launch models urdf worlds DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)

# Executables run on the Python that builds them, so that they see its virtual environment.
set(SURGATT_INTERPRETER ${Python3_EXECUTABLE} CACHE STRING "The interpreter of the executables")
function(install_executable name module destination)
  configure_file(scripts/executable.in executables/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/executables/${name} DESTINATION ${destination})
endfunction()
foreach(node perception intent planner holder viz joy_adapter recorder)
  install_executable(${node}_node nodes.${node} lib/${PROJECT_NAME})
endforeach()
foreach(node simulator gazebo_scene player virtual_arm)
  install_executable(${node}_node nodes.virtual.${node} lib/${PROJECT_NAME})
endforeach()
install_executable(console_node nodes.console.node lib/${PROJECT_NAME})
install_executable(surgatt_staging nodes.launch.staging lib/${PROJECT_NAME})
install_executable(surgatt cli.main bin)

if(BUILD_TESTING)
  find_package(launch_testing_ament_cmake QUIET)
  if(launch_testing_ament_cmake_FOUND)
    set(launch_tests robot perception replay gazebo)
    find_package(controller_manager_msgs QUIET)
    if(controller_manager_msgs_FOUND)
      list(APPEND launch_tests controllers)
    else()
      message(STATUS "controllers_launch is skipped: ros2_control is not installed.")
    endif()
    foreach(name IN LISTS launch_tests)
      add_launch_test(test/launch/${name}_launch.py TARGET ${name}_launch TIMEOUT 600
        PYTHON_EXECUTABLE ${SURGATT_INTERPRETER}
        APPEND_ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test:${PROJECT_SOURCE_DIR}/test/launch)
    endforeach()
  else()
    message(STATUS "The launch tests are skipped: launch_testing_ament_cmake is not installed.")
  endif()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
