# Builds against an installed trnkit or, with -DTRNKIT_GIT_URL=..., fetches and builds its source.
cmake_minimum_required(VERSION 4.4)
project(trnkit_example LANGUAGES C CXX)

if(TRNKIT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(trnkit GIT_REPOSITORY ${TRNKIT_GIT_URL} GIT_TAG ${TRNKIT_GIT_TAG})
  FetchContent_MakeAvailable(trnkit)
else()
  find_package(trnkit 0.1 REQUIRED)
endif()

add_executable(deleted_rows deleted_rows.cpp)
target_link_libraries(deleted_rows PRIVATE trnkit::engine)
