// Text and bytes between Unreal's types and the core's, and the log.
#pragma once

#include "CoreMinimal.h"

#include <string>
#include <string_view>

DECLARE_LOG_CATEGORY_EXTERN(LogKinesic, Log, All);

namespace Kinesic
{
inline std::string ToUtf8(const FString& Text) { return TCHAR_TO_UTF8(*Text); }
inline FString ToUnreal(const std::string& Utf8) { return UTF8_TO_TCHAR(Utf8.c_str()); }

template <typename T, typename Allocator> std::string_view ViewOf(const TArray<T, Allocator>& Elements)
{
	return {reinterpret_cast<const char*>(Elements.GetData()), sizeof(T) * static_cast<std::size_t>(Elements.Num())};
}
} // namespace Kinesic
