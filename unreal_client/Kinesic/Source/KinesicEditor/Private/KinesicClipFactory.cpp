#include "KinesicClipFactory.h"

#include "EditorFramework/AssetImportData.h"
#include "KinesicClip.h"
#include "Misc/FileHelper.h"
#include "Templates/Casts.h"

DEFINE_LOG_CATEGORY_STATIC(LogKinesicImport, Log, All);

static bool ReadClipFile(const FString& Filename, TArray<uint8>& OutBytes)
{
	const FString Fault =
		FFileHelper::LoadFileToArray(OutBytes, *Filename) ? UKinesicClip::FindFault(OutBytes) : FString(TEXT("it cannot be opened"));
	if (!Fault.IsEmpty())
	{
		UE_LOG(LogKinesicImport, Error, TEXT("Cannot import %s: %s"), *Filename, *Fault);
	}
	return Fault.IsEmpty();
}

static void FillClip(UKinesicClip& Clip, const FString& Filename, const TArray<uint8>& Bytes)
{
	Clip.SetBytes(Bytes);
	if (!Clip.AssetImportData)
	{
		Clip.AssetImportData = NewObject<UAssetImportData>(&Clip);
	}
	Clip.AssetImportData->Update(Filename);
	Clip.MarkPackageDirty();
}

UKinesicClipFactory::UKinesicClipFactory()
{
	SupportedClass = UKinesicClip::StaticClass();
	bEditorImport = true;
	Formats.Add(TEXT("kinesic;Kinesic gesture clip"));
}

UObject* UKinesicClipFactory::FactoryCreateFile(UClass* InClass, UObject* InParent, FName InName, EObjectFlags Flags,
	const FString& Filename, const TCHAR* Parms, FFeedbackContext* Warn, bool& bOutOperationCanceled)
{
	// Read first, since making the object replaces any asset of that name.
	TArray<uint8> Bytes;
	if (!ReadClipFile(Filename, Bytes))
	{
		return nullptr;
	}
	UKinesicClip* Clip = NewObject<UKinesicClip>(InParent, InName, Flags);
	FillClip(*Clip, Filename, Bytes);
	return Clip;
}

bool UKinesicClipFactory::CanReimport(UObject* Obj, TArray<FString>& OutFilenames)
{
	const UKinesicClip* Clip = Cast<UKinesicClip>(Obj);
	if (!Clip || !Clip->AssetImportData)
	{
		return false;
	}
	OutFilenames.Add(Clip->AssetImportData->GetFirstFilename());
	return true;
}

void UKinesicClipFactory::SetReimportPaths(UObject* Obj, const TArray<FString>& NewReimportPaths)
{
	const UKinesicClip* Clip = Cast<UKinesicClip>(Obj);
	if (Clip && Clip->AssetImportData && NewReimportPaths.Num() == 1)
	{
		Clip->AssetImportData->UpdateFilenameOnly(NewReimportPaths[0]);
	}
}

EReimportResult::Type UKinesicClipFactory::Reimport(UObject* Obj)
{
	TArray<FString> Filenames;
	TArray<uint8> Bytes;
	if (!CanReimport(Obj, Filenames) || !ReadClipFile(Filenames[0], Bytes))
	{
		return EReimportResult::Failed;
	}
	FillClip(*Cast<UKinesicClip>(Obj), Filenames[0], Bytes);
	return EReimportResult::Succeeded;
}
